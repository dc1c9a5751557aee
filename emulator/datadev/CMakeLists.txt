# A model of SLAC's datadev card and its Linux driver, for the benchmark and the tests.
if(WIN32)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(datadev_model STATIC ${sources})
target_include_directories(datadev_model PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(datadev_model PUBLIC gpuferry_internal)
