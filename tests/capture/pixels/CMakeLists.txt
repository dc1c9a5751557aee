gpuferry_add_test(capture_pixels SOURCES formats.c frames.c ../place_cuda.c
                  LIBRARIES capture_fixture WDDM)

if(WIN32)
    return()
endif()

set(python python3)
if(TARGET gpuferry_python)
    get_target_property(python gpuferry_python INTERPRETER)
endif()
gpuferry_add_command_test(capture_opencv COMMAND
    sh ${PROJECT_SOURCE_DIR}/tests/python/run-pytest ${python} ${PROJECT_BINARY_DIR}/python
    "numpy cv2" ${CMAKE_CURRENT_SOURCE_DIR}/test_opencv.py)
set_tests_properties(capture_opencv PROPERTIES LABELS rig)
