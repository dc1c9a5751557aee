gpuferry_add_test(stress SOURCES main.c chores.c cameras.c ${platform}/serving.c
                                 ../tensor/sample.c ../capture/gentl/load.c WDDM)
add_dependencies(test_stress test_cti)
if(NOT WIN32)
    target_sources(test_stress PRIVATE ../capture/posix/network.c)
endif()
if(TARGET gpuferry_ucx)
    add_dependencies(test_stress gpuferry_ucx)
endif()
