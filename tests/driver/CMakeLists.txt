# What the library assumes of the driver, on both drivers.
gpuferry_add_test(conformance
    SOURCES conformance.c blocks.c calls.c capture.c copies.c graphs.c life.c memory.c queues.c streams.c)

# What only the emulated GPU does.
collect_sources(platform_sources ${CMAKE_CURRENT_SOURCE_DIR}/emulated)
gpuferry_add_test(emulator SOURCES ${platform_sources})

# ThreadSanitizer must see through the emulator's own locks to a program's mistakes.
if(GPUFERRY_SANITIZE MATCHES thread)
    add_executable(driver_races races.c)
    target_link_libraries(driver_races PRIVATE test_support)
    add_dependencies(driver_races gpuferry_emulated)
    gpuferry_add_command_test(driver_races EMULATED_ONLY
        COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check-races $<TARGET_FILE:driver_races>)
endif()

if(NOT GPUFERRY_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    gpuferry_add_command_test(driver_declarations EMULATED_ONLY NEEDS python3
        COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_declarations.py ${CMAKE_C_COMPILER}
                $<TARGET_FILE:gpuferry_emulated>)
    set_tests_properties(driver_declarations PROPERTIES LABELS rig)
endif()
