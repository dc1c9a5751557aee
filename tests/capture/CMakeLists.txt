# The cases that hold for every destination, and their fixtures.
add_library(capture_fixture OBJECT fixture.c scratch.c ${platform}/scratch.c)
add_library(capture_cases OBJECT ring.c control.c feed.c raw.c record.c ${platform}/system.c)
target_link_libraries(capture_fixture PUBLIC test_support)
target_link_libraries(capture_cases PUBLIC test_support)

gpuferry_add_test(capture_host SOURCES host.c place_host.c LIBRARIES capture_fixture capture_cases)
gpuferry_add_test(capture_cuda SOURCES cuda.c place_cuda.c ${platform}/rdma.c
                  LIBRARIES capture_fixture capture_cases
                  MACHINES stream-waits=no,host-address=different WDDM)
gpuferry_add_command_test(example_feed COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:example_feed>)
gpuferry_add_test(capture_pipes SOURCES pipes.c ${platform}/pipe.c place_host.c
                  LIBRARIES capture_fixture)
gpuferry_add_test(capture_parsers SOURCES parsers.c fuzz.c)
gpuferry_add_test(capture_limits SOURCES limits.c fuzz.c)

if(WIN32)
    return()
endif()

target_link_options(test_capture_pipes PRIVATE LINKER:--wrap=read)
gpuferry_add_test(capture_sweeps SOURCES sweeps.c gentl/load.c gentl/rig.c place_cuda.c
                  LIBRARIES capture_fixture test_sweep)
add_dependencies(test_capture_sweeps test_cti)
gpuferry_add_test(capture_log SOURCES posix/log.c place_cuda.c LIBRARIES capture_fixture)

gpuferry_add_command_test(capture_nvml_declarations COMMAND
    sh ${CMAKE_CURRENT_SOURCE_DIR}/check-nvml ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR})

# The command, from outside.
set(check_command ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command python3 -B)
gpuferry_add_command_test(capture_command NEEDS python3 COMMAND
    ${check_command} ${CMAKE_CURRENT_SOURCE_DIR}/check_command.py)
gpuferry_add_command_test(capture_output NEEDS python3 COMMAND
    ${check_command} ${CMAKE_CURRENT_SOURCE_DIR}/check_output.py)
gpuferry_add_command_test(capture_png NEEDS python3 COMMAND
    ${check_command} ${CMAKE_CURRENT_SOURCE_DIR}/check_png.py)

if(TARGET gpuferry_aravis)
    gpuferry_add_test(capture_aravis SOURCES posix/aravis.c posix/aravis_packets.c posix/network.c
                                             place_host.c
                      LIBRARIES capture_fixture PkgConfig::aravis)
    add_dependencies(test_capture_aravis gpuferry_aravis)
else()
    gpuferry_add_command_test(capture_aravis COMMAND sh -c "echo Aravis is not installed && exit 77")
endif()

# This program injects faults into /dev/video0, so it runs only in the guest, where that is vivid.
add_executable(guest_capture_v4l2 posix/v4l2.c place_cuda.c)
target_link_libraries(guest_capture_v4l2 PRIVATE test_support capture_fixture)
target_link_options(guest_capture_v4l2 PRIVATE LINKER:--wrap=ioctl)
set_target_properties(guest_capture_v4l2 PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/guest)
gpuferry_add_command_test(capture_v4l2 EMULATED_ONLY NEEDS bash COMMAND
    ${PROJECT_SOURCE_DIR}/tests/rigs/guest --module "vivid n_devs=2 node_types=1,1 multiplanar=1,2"
    -- ${CMAKE_CURRENT_SOURCE_DIR}/in-guest $<TARGET_FILE:guest_capture_v4l2>
       $<TARGET_FILE:gpuferry_command>)
set_tests_properties(capture_aravis capture_v4l2 PROPERTIES LABELS rig)
