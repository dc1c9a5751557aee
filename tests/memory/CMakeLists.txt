gpuferry_add_test(pins
    SOURCES main.c intervals.c overlaps.c failures.c race.c lookups.c ${platform}/mappings.c
    LIBRARIES test_sweep
    MACHINES host-address=different
    WDDM)
target_link_options(test_pins PRIVATE LINKER:--wrap=pin_map_has_lapsed)
