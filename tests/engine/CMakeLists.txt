# These read /proc and divert standard error.
if(NOT WIN32)
    gpuferry_add_test(engine SOURCES lifetimes.c log.c)
endif()

# A sanitizer has a clock and a handler for faults of its own.
if(NOT WIN32 AND NOT GPUFERRY_SANITIZE)
    gpuferry_add_test(pause SOURCES pause.c)
    set_target_properties(test_pause PROPERTIES ENABLE_EXPORTS ON)
endif()
