# What was written against the release f662217, or saved by it, still works.
#
# These came from that release, and are never edited:
#   include/          its public headers
#   symbols.txt       what its shared library exported
#   recording.*       gpuferry capture pattern,width=32,height=8,fps=0 --frames 3 --record recording
#   snapshot.tar.gz   gpuferry doctor --snapshot, of the workstation in tests/doctor/hosts.py
#   keys.json         for each command line, what keys_of in check_command.py found in its JSON
if(WIN32)
    return()
endif()

add_executable(test_released program.c copies.c captures.c)
target_compile_definitions(test_released PRIVATE _DEFAULT_SOURCE)
target_link_libraries(test_released PRIVATE gpuferry ${CMAKE_DL_LIBS})
add_dependencies(test_released gpuferry_emulated)
gpuferry_add_command_test(released_program COMMAND $<TARGET_FILE:test_released>
    ${CMAKE_CURRENT_SOURCE_DIR}/recording ${CMAKE_CURRENT_BINARY_DIR}/scratch
    $<TARGET_FILE:gpuferry_emulated>)

gpuferry_add_command_test(released_command NEEDS python3 readelf tar gzip EMULATED_ONLY COMMAND
    ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command> LIBRARY=$<TARGET_FILE:gpuferry>
    python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_command.py)

set(python python3)
if(TARGET gpuferry_python)
    get_target_property(python gpuferry_python INTERPRETER)
endif()
gpuferry_add_command_test(released_python COMMAND sh ${PROJECT_SOURCE_DIR}/tests/python/run-pytest
    ${python} ${PROJECT_BINARY_DIR}/python numpy ${CMAKE_CURRENT_SOURCE_DIR}/test_names.py)
set_tests_properties(released_python PROPERTIES LABELS rig)
