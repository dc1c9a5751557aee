gpuferry_add_test(vulkan_absent SOURCES absent.c ${PROJECT_SOURCE_DIR}/tools/vulkan/absent/app.c
                  ${PROJECT_SOURCE_DIR}/src/capture/destinations/vulkan/absent/destination.c)
target_include_directories(test_vulkan_absent PRIVATE ${PROJECT_SOURCE_DIR}/tools/vulkan)

if(NOT GPUFERRY_HAS_VULKAN)
    gpuferry_add_command_test(vulkan COMMAND sh -c "echo Vulkan is not built in && exit 77")
    set_tests_properties(vulkan PROPERTIES LABELS rig)
    return()
endif()

set(sources rig.c shim.c frames.c order.c faults.c)
set(libraries capture_fixture capture_cases test_sweep vulkan_app)
if(WIN32 AND CMAKE_CROSSCOMPILING)
    add_executable(test_vulkan ${sources})
    target_link_libraries(test_vulkan PRIVATE test_support ${libraries})
    gpuferry_add_command_test(vulkan NEEDS wine xvfb-run COMMAND
        ${CMAKE_CURRENT_SOURCE_DIR}/under-wine ${PROJECT_BINARY_DIR}/wine-with-display
        $<TARGET_FILE:test_vulkan>)
    set_tests_properties(vulkan PROPERTIES LABELS rig)
    return()
endif()

gpuferry_add_test(vulkan SOURCES ${sources} LIBRARIES ${libraries})
add_test(NAME vulkan:host-visible COMMAND test_vulkan)
set_tests_properties(vulkan:host-visible PROPERTIES SKIP_RETURN_CODE 77
                                                    ENVIRONMENT GPUFERRY_TEST_VULKAN=host-visible)
set_tests_properties(vulkan vulkan:host-visible PROPERTIES LABELS rig)

if(NOT WIN32)
    set(example ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/example_vulkan)
    gpuferry_add_command_test(vulkan_command NEEDS python3 ${example} COMMAND
        ${CMAKE_COMMAND} -E env GPUFERRY=$<TARGET_FILE:gpuferry_command> EXAMPLE=${example}
        PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command
        python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_command.py)
    gpuferry_add_command_test(spirv_is_fresh NEEDS glslangValidator COMMAND
        sh ${PROJECT_SOURCE_DIR}/tools/vulkan/generate-spirv --check)
    set_tests_properties(vulkan_command spirv_is_fresh PROPERTIES LABELS rig)
endif()
