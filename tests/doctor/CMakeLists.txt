# The doctor. No test judges the machine that it runs on: each has a tree, a guest or the emulator.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
endif()

gpuferry_add_test(doctor_parsers SOURCES parsers.c fuzz.c LIBRARIES command_doctor)
gpuferry_add_test(doctor_probe SOURCES probe.c LIBRARIES command_doctor)

function(add_doctor_test name)
    gpuferry_add_command_test(doctor_${name} NEEDS python3 ${ARGN} EMULATED_ONLY COMMAND
        ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command
        python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_${name}.py)
endfunction()

add_doctor_test(findings)
add_doctor_test(hosts)
add_doctor_test(reports)
add_doctor_test(files)
add_doctor_test(calls strace)
add_doctor_test(guests bash)
set_tests_properties(doctor_calls doctor_guests PROPERTIES LABELS rig)
