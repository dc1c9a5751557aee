gpuferry_add_test(stress SOURCES main.c chores.c ../tensor/sample.c WDDM)
