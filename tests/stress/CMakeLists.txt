gpuferry_add_test(stress SOURCES main.c chores.c cameras.c ../tensor/sample.c ../capture/gentl/load.c WDDM)
add_dependencies(test_stress test_cti)
