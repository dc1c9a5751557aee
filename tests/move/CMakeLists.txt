gpuferry_add_test(shapes
    SOURCES main.c boxes.c arrays.c batches.c limits.c
    MACHINES stream-waits=no kernels=no watchdog=yes host-address=different
             pageable-access=yes
    WDDM)
