# The linker sends the library's file I/O through disk.c, which counts it and injects faults.
add_library(files_fixture OBJECT sheet.c ${platform}/disk.c ${platform}/plain.c)
target_link_libraries(files_fixture PUBLIC test_support)
set(wrapped_posix pread64 pwrite64 fdatasync mincore ioctl fstatfs64)
set(wrapped_windows handle_move handle_flush)
foreach(name ${wrapped_${platform}})
    target_link_options(files_fixture INTERFACE LINKER:--wrap=${name})
endforeach()

gpuferry_add_test(files
    SOURCES main.c ranges.c order.c sweeps.c ${platform}/opening.c ${platform}/faults.c
            ${platform}/mapped.c
    LIBRARIES files_fixture test_sweep
    MACHINES stream-waits=no,kernels=no
    WDDM)

if(WIN32)
    return()
endif()

gpuferry_add_test(files_in_order SOURCES posix/sequential.c LIBRARIES files_fixture)

# This program overwrites a block device, so it runs only in the guest, on one that is made for it.
# The checksum module that ext4 brings in needs a processor with SSE 4.2.
add_executable(guest_files posix/devices.c)
target_link_libraries(guest_files PRIVATE files_fixture)
set_target_properties(guest_files PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/guest)
gpuferry_add_command_test(files_on_devices EMULATED_ONLY NEEDS bash COMMAND
    ${PROJECT_SOURCE_DIR}/tests/rigs/guest --module "brd rd_nr=2 rd_size=8192"
    --module ext4 --qemu "-cpu Nehalem" --boot hugepages=4
    -- sh ${CMAKE_CURRENT_SOURCE_DIR}/in-guest $<TARGET_FILE:guest_files> $<TARGET_FILE:test_pins>)
set_tests_properties(files_on_devices PROPERTIES LABELS rig)

gpuferry_add_command_test(command_bench_files NEEDS python3 COMMAND
    ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command
    python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_bench.py)
