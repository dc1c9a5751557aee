# gpuferry run: the hooks from within a program, and the command from outside.
if(NOT TARGET gpuferry_preload)
    return()
endif()
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(gpuferry $<TARGET_FILE:gpuferry_command>)

add_library(preload_no_batches MODULE hooks/no_batches.c)
target_link_libraries(preload_no_batches PRIVATE gpuferry_private)
add_executable(test_run_hooks hooks/batches.c hooks/entries.c hooks/fixture.c hooks/life.c
                              hooks/order.c hooks/shapes.c)
target_link_libraries(test_run_hooks PRIVATE test_support)
target_compile_definitions(test_run_hooks PRIVATE BATCH_LIBRARY="$<TARGET_FILE:preload_no_batches>")
add_dependencies(test_run_hooks preload_no_batches gpuferry_preload gpuferry_emulated)
# This sanitizer is slow on large buffers, and has nothing to find where one thread calls.
if(GPUFERRY_SANITIZE MATCHES thread)
    set(cases a_batch_is_taken threads_may_copy_at_once_from_the_start
              stalled_callers_hold_up_nobody_else)
endif()
add_test(NAME run_hooks COMMAND ${gpuferry} run -- $<TARGET_FILE:test_run_hooks> ${cases})

# A sanitized library cannot be preloaded into the shell or Python.
if(GPUFERRY_SANITIZE)
    return()
endif()

add_executable(preload_linked linked.c)
target_link_libraries(preload_linked PRIVATE gpuferry_private gpuferry_emulated)
add_executable(preload_static static.c)
target_link_options(preload_static PRIVATE -static -nostdlib)
foreach(level O0 O2)
    add_library(preload_neighbour_${level} MODULE neighbour.c)
    target_link_libraries(preload_neighbour_${level} PRIVATE gpuferry_private)
    target_compile_options(preload_neighbour_${level} PRIVATE -${level})
endforeach()
add_library(preload_gatekeeper MODULE gatekeeper.c)
target_link_libraries(preload_gatekeeper PRIVATE gpuferry_private)
gpuferry_add_command_test(run_command NEEDS python3 EMULATED_ONLY COMMAND
    python3 -B ${here}/check_run.py ${PROJECT_BINARY_DIR})

# The numbers are the uploads and downloads that gpuferry must have taken.
function(add_comparison name uploads downloads program)
    gpuferry_add_command_test(run_${name} NEEDS python3 ${program} REAL_ONLY COMMAND
        python3 -B ${here}/check_same.py ${gpuferry} ${uploads} ${downloads} ${program} ${ARGN})
endfunction()

add_comparison(torch 6 6 python3 ${here}/frameworks.py torch)
add_comparison(cupy 1 2 python3 ${here}/frameworks.py cupy)
add_comparison(jax 0 0 python3 ${here}/frameworks.py jax)

set(flags_static -cudart=static)
set(flags_shared -cudart=shared)
set(flags_per_thread -default-stream=per-thread)
# The toolkit's own runtime may be unknown to the loader, and from a wheel it has no plain name.
get_filename_component(toolkit "${GPUFERRY_NVCC}" REALPATH)
get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
file(GLOB runtimes ${toolkit}/lib*/libcudart.so.*)
if(runtimes)
    list(GET runtimes 0 runtime)
    get_filename_component(folder ${runtime} DIRECTORY)
    set(flags_shared -cudart=none -Xlinker=${runtime},-rpath,${folder})
endif()
foreach(name static shared per_thread)
    set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/preload_runtime_${name})
    add_comparison(runtime_${name} 8 12 ${program})
    if(GPUFERRY_NVCC_WORKS)
        add_custom_command(OUTPUT ${program} DEPENDS runtime.cu VERBATIM COMMAND ${GPUFERRY_NVCC}
            -Wno-deprecated-gpu-targets ${here}/runtime.cu ${flags_${name}} -o ${program})
        list(APPEND programs ${program})
    endif()
endforeach()
add_custom_target(preload_runtime ALL DEPENDS ${programs})
