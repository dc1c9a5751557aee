# The source gentl, against a producer of our own that misbehaves, and against EMVA's.
set(folder ${PROJECT_BINARY_DIR}/gentl)
foreach(name test lacking)
    add_library(${name}_cti MODULE producer.c)
    target_include_directories(${name}_cti PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_compile_options(${name}_cti PRIVATE -Wno-unused-parameter)
    set_target_properties(${name}_cti PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .cti
                          C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
endforeach()
target_compile_definitions(lacking_cti PRIVATE DSQueueBuffer=Misspelt)

gpuferry_add_test(gentl SOURCES load.c rig.c frames.c faults.c ../place_cuda.c LIBRARIES capture_fixture)
add_dependencies(test_gentl test_cti lacking_cti)

set(viky ${CMAKE_CURRENT_SOURCE_DIR}/with-viky)
if(WIN32)
    set(viky sh ${viky} ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
gpuferry_add_command_test(example_gentl_port COMMAND ${viky} $<TARGET_FILE:example_gentl_port>)
set_tests_properties(example_gentl_port PROPERTIES LABELS rig)

if(TARGET gpuferry_aravis)
    configure_file(camera.xml ${folder}/camera.xml COPYONLY)
    execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf camera.zip --format=zip camera.xml
                    WORKING_DIRECTORY ${folder})
    gpuferry_add_test(gentl_features SOURCES load.c rig.c features.c ../place_cuda.c LIBRARIES capture_fixture)
    add_dependencies(test_gentl_features test_cti gpuferry_aravis)
    set_tests_properties(gentl_features PROPERTIES LABELS rig)
elseif(NOT WIN32)
    gpuferry_add_command_test(gentl_features COMMAND sh -c "echo Aravis is not installed && exit 77")
endif()
