gpuferry_add_test(tensors
    SOURCES main.c sample.c random.c routes.c order.c refusals.c sweeps.c
    LIBRARIES files_fixture test_sweep
    MACHINES stream-waits=no kernels=no host-address=different pageable-access=yes
    WDDM)
