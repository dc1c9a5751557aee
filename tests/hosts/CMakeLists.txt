gpuferry_add_test(hosts SOURCES main.c grace.c drivers.c LIBRARIES files_fixture)
