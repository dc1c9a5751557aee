gpuferry_add_test(peers SOURCES main.c contexts.c pairs.c machines.c probe.c WDDM)
