gpuferry_add_test(copy
    SOURCES main.c kinds.c order.c routes.c refusals.c stalls.c graphs.c random.c faults.c green.c
            access.c replays.c resident.c striped.c ${platform}/guest.c
    MACHINES stream-waits=no stream-waits=no,kernels=no host-address=different,channels=1
             pageable-access=yes
    WDDM)
gpuferry_add_test(failures SOURCES sweeps.c LIBRARIES test_sweep
    MACHINES stream-waits=no,kernels=no watchdog=yes
    WDDM)
