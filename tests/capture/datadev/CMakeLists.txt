# The source datadev, against the model of its card. Its driver is Linux's.
if(WIN32)
    return()
endif()

gpuferry_add_test(datadev
    SOURCES main.c rig.c frames.c direct.c host.c send.c refusals.c posix/system.c
            ../scratch.c ../posix/scratch.c
    LIBRARIES command_bench command_capture
    MACHINES stream-waits=no,rdma=unordered)
gpuferry_add_command_test(datadev_bench COMMAND
    $<TARGET_FILE:gpuferry_command> bench datadev --quick --largest 1M --repeats 1)

gpuferry_add_test(datadev_sweeps SOURCES sweeps.c rig.c LIBRARIES datadev_model test_sweep)
