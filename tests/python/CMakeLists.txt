# An interpreter cannot load a sanitized extension, so these run in the plain build alone.
if(WIN32)
    return()
endif()

set(python python3)
if(TARGET gpuferry_python)
    get_target_property(python gpuferry_python INTERPRETER)
endif()
set(run sh ${CMAKE_CURRENT_SOURCE_DIR}/run-pytest ${python} ${PROJECT_BINARY_DIR}/python)

gpuferry_add_command_test(python COMMAND ${run} "numpy safetensors" . --ignore=frameworks --ignore=models
                          --ignore=test_declarations.py --ignore=test_wheel.py
                          --ignore=test_torch_tensors.py --ignore=test_gentl.py
                          --ignore=test_stress.py --ignore=test_sweeps.py)
if(TARGET gpuferry_python)
    add_library(python_with_card MODULE card.c $<TARGET_OBJECTS:gpuferry_python>)
    target_link_libraries(python_with_card PRIVATE datadev_model)
    target_link_options(python_with_card PRIVATE LINKER:--exclude-libs,ALL)
    set_property(TEST python APPEND PROPERTY ENVIRONMENT
                 GPUFERRY_NATIVE_WITH_CARD=$<TARGET_FILE:python_with_card>)
endif()
gpuferry_add_command_test(python_stress COMMAND ${run} numpy -o faulthandler_timeout=0 test_stress.py)
gpuferry_add_command_test(python_sweeps EMULATED_ONLY
                          COMMAND ${run} "numpy safetensors" test_sweeps.py)
gpuferry_add_command_test(python_torch_tensors COMMAND ${run} "numpy torch" test_torch_tensors.py)
gpuferry_add_command_test(python_gentl COMMAND ${run} "numpy genicam" test_gentl.py)
gpuferry_add_command_test(python_declarations COMMAND ${run} "numpy tvm_ffi" test_declarations.py)
gpuferry_add_command_test(python_wheel EMULATED_ONLY
                          COMMAND ${run} "numpy pip scikit_build_core" test_wheel.py)
# Each takes seconds to import, so they are tests of their own, which can run side by side.
foreach(name cupy jax torch torch_streams)
    string(REGEX REPLACE "_.*" "" framework ${name})
    gpuferry_add_command_test(python_frameworks_${name} REAL_ONLY
                              COMMAND ${run} "numpy ${framework}" frameworks/test_${name}.py)
    set_tests_properties(python_frameworks_${name} PROPERTIES LABELS rig)
endforeach()
set_tests_properties(python python_gentl python_torch_tensors python_declarations python_wheel
                     python_stress python_sweeps PROPERTIES LABELS rig)

gpuferry_add_command_test(python_models COMMAND ${run} "numpy torch" models/test_torch_api.py)
gpuferry_add_command_test(python_public_model COMMAND ${run} "numpy safetensors huggingface_hub"
                          -rs models/test_public_model.py)
set_tests_properties(python_models python_public_model PROPERTIES LABELS rig)
set_tests_properties(python_public_model PROPERTIES SKIP_REGULAR_EXPRESSION "needs a network")
