# The tests. Each folder here describes its own, with the two functions below.
#
# These variables are read when ctest runs:
#   GPUFERRY_TEST_GPU=real   use the system's driver in place of the emulated GPU
#   GPUFERRY_TEST_STRICT=1   fail any test that is skipped, except for want of a real GPU
#   GPUFERRY_TEST_MACHINE=M  put these keys of GPUFERRY_EMULATED before each case's own
#   GPUFERRY_TEST_SEED=N     draw other random numbers
#   GPUFERRY_TEST_LAUNCHER=P start each case's process through that program, such as QEMU
#   GPUFERRY_TEST_SECONDS=N  keep the stress test going for that long

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/${platform}/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC gpuferry_internal)

# gpuferry_add_test(NAME SOURCES file... [LIBRARIES library...] [MACHINES machine...] [WDDM])
#
# Builds the program test_NAME on support/harness.h and runs it as the test NAME. It runs again as
# NAME:MACHINE for each value of GPUFERRY_EMULATED in MACHINES, except on Windows. With WDDM, all its
# cases also run on that driver model, as NAME:wddm; under a sanitizer, those that machines repeat.
function(gpuferry_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "WDDM" "" "SOURCES;LIBRARIES;MACHINES")
    add_executable(test_${name} ${test_SOURCES})
    target_link_libraries(test_${name} PRIVATE test_support ${test_LIBRARIES})
    if(TARGET gpuferry_emulated)
        add_dependencies(test_${name} gpuferry_emulated)
    endif()
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    # The cases on RDMA need it, and Windows ignores that key.
    set(wddm driver-model=wddm,rdma=ordered)
    if(WIN32)
        set(test_MACHINES)
    endif()
    if(test_WDDM AND GPUFERRY_SANITIZE)
        list(APPEND test_MACHINES ${wddm})
    elseif(test_WDDM)
        add_test(NAME ${name}:wddm COMMAND test_${name})
        set_tests_properties(${name}:wddm PROPERTIES SKIP_RETURN_CODE 77
                             ENVIRONMENT GPUFERRY_TEST_MACHINE=${wddm})
    endif()
    foreach(machine ${test_MACHINES})
        add_test(NAME ${name}:${machine} COMMAND test_${name} --machine ${machine})
        set_tests_properties(${name}:${machine} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

# gpuferry_add_command_test(NAME [NEEDS program...] [EMULATED_ONLY] [REAL_ONLY] COMMAND word...)
#
# Runs any command as a test, with GPUFERRY_DRIVER set. It is skipped where a program in NEEDS is
# missing, or if it exits with 77.
function(gpuferry_add_command_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "EMULATED_ONLY;REAL_ONLY" "" "NEEDS;COMMAND")
    set(gpu any)
    if(test_EMULATED_ONLY)
        set(gpu emulated)
    elseif(test_REAL_ONLY)
        set(gpu real)
    endif()
    add_test(NAME ${name} COMMAND sh ${PROJECT_SOURCE_DIR}/tests/support/run-command ${gpu}
                                  ${test_NEEDS} -- ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

if(NOT WIN32)
    gpuferry_add_command_test(ptx_is_fresh NEEDS clang-14
                              COMMAND sh ${PROJECT_SOURCE_DIR}/src/kernels/generate-ptx --check)
endif()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt capture/*/CMakeLists.txt)
foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
