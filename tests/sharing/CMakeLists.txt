# How the library shares the machine: cores, priorities, stalls and cancellation.
collect_sources(sources .)
gpuferry_add_test(sharing SOURCES ${sources})
if(NOT WIN32)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libgomp.so.1
                    OUTPUT_VARIABLE gomp OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_compile_definitions(test_sharing PRIVATE GOMP_PATH="${gomp}")
endif()
gpuferry_add_test(few_threads SOURCES few_threads/main.c)
target_link_options(test_few_threads PRIVATE LINKER:--wrap=os_thread_start)
