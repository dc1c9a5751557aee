# These read /proc and divert standard error.
if(NOT WIN32)
    gpuferry_add_test(engine SOURCES lifetimes.c log.c)
endif()
