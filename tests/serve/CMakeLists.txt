# Serving frames, and receiving them. Whatever opens a socket has a network namespace of its own.
if(WIN32)
    return()
endif()

gpuferry_add_test(serve_protocol SOURCES protocol.c fuzz.c)

if(NOT TARGET gpuferry_ucx)
    gpuferry_add_command_test(serve COMMAND sh -c "echo UCX is not installed && exit 77")
    return()
endif()

gpuferry_add_test(serve SOURCES main.c rig.c frames.c pace.c refusals.c guest.c gpu.c
                                ../capture/place_cuda.c ../capture/posix/network.c
                  LIBRARIES capture_fixture)
add_dependencies(test_serve gpuferry_ucx)
target_link_options(test_serve PRIVATE LINKER:--wrap=ucx_load)

gpuferry_add_test(serve_sweeps SOURCES sweeps.c rig.c ../capture/place_cuda.c
                                       ../capture/posix/network.c
                  LIBRARIES capture_fixture test_sweep)
add_dependencies(test_serve_sweeps gpuferry_ucx)
target_link_options(test_serve_sweeps PRIVATE LINKER:--wrap=ucx_load)

set(own_network ${PROJECT_SOURCE_DIR}/tests/rigs/own-network)
set(check ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command)
gpuferry_add_command_test(serve_command NEEDS python3 COMMAND
    ${own_network} ${check} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_command.py)
gpuferry_add_command_test(serve_hosts NEEDS python3 ip nsenter unshare COMMAND
    ${own_network} ${check} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_hosts.py)
if(TARGET gpuferry_python)
    get_target_property(python gpuferry_python INTERPRETER)
    gpuferry_add_command_test(serve_python NEEDS python3 COMMAND ${own_network}
        sh ${PROJECT_SOURCE_DIR}/tests/python/run-pytest ${python} ${PROJECT_BINARY_DIR}/python numpy
        ${CMAKE_CURRENT_SOURCE_DIR}/test_serve.py)
    set_tests_properties(serve_python PROPERTIES LABELS rig)
endif()
