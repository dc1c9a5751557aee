gpuferry_add_test(convert SOURCES main.c values.c layouts.c LIBRARIES m)
