# The harness's own test: a harness that cannot fail would pass everything else.
add_executable(harness_sample self/sample.c)
target_link_libraries(harness_sample PRIVATE test_support)
if(NOT WIN32)
    gpuferry_add_command_test(harness EMULATED_ONLY
        COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/self/check-sample $<TARGET_FILE:harness_sample>)
endif()

# For programs that use sweep/sweep.h. The linker sends their allocations through sweep/wrap.c.
add_library(test_sweep STATIC sweep/sweep.c sweep/wrap.c)
target_link_libraries(test_sweep PUBLIC test_support)
foreach(name malloc calloc realloc free os_pages_map os_pages_unmap os_thread_start)
    target_link_options(test_sweep INTERFACE LINKER:--wrap=${name})
endforeach()

# With this in LD_PRELOAD, a test meets pages of 64 KiB.
if(NOT WIN32 AND NOT GPUFERRY_SANITIZE)
    add_library(test_large_pages MODULE large_pages/pages.c)
    target_link_libraries(test_large_pages PRIVATE gpuferry_private)
endif()
