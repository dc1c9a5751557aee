# The command: its parts from within, and the program from outside.
gpuferry_add_test(command_frame SOURCES frame.c LIBRARIES command_frame)
gpuferry_add_test(command_bench_checks SOURCES bench_checks.c LIBRARIES command_bench)

if(WIN32)
    return()
endif()

foreach(name usage bench)
    gpuferry_add_command_test(command_${name} NEEDS python3 EMULATED_ONLY COMMAND
        ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
        python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_${name}.py)
endforeach()

gpuferry_add_command_test(command_completion NEEDS python3 bash zsh fish EMULATED_ONLY COMMAND
    ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command>
    python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_completion.py)
set_tests_properties(command_completion PROPERTIES LABELS rig)

foreach(name copy shapes tensors)
    gpuferry_add_command_test(command_bench_${name} REAL_ONLY COMMAND
        $<TARGET_FILE:gpuferry_command> bench ${name} --quick --largest 4M --repeats 1)
endforeach()
gpuferry_add_command_test(demo EMULATED_ONLY COMMAND
    sh ${CMAKE_CURRENT_SOURCE_DIR}/check-demo ${PROJECT_SOURCE_DIR}/packaging/demo
    $<TARGET_FILE:gpuferry_command>)
