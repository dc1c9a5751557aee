# The one benchmark here that is built with the library. It needs fork.
if(NOT WIN32)
    add_executable(benchmark_growth growth.c)
    target_link_libraries(benchmark_growth PRIVATE gpuferry_internal)
endif()
