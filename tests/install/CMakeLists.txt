# The installed product, used as an outsider would use it. An outsider's program has no sanitizer.
if(GPUFERRY_SANITIZE OR WIN32)
    return()
endif()

# add_install_test(STEP [program...]) runs a step of `check`, which needs those programs.
function(add_install_test step)
    gpuferry_add_command_test(install_${step} EMULATED_ONLY NEEDS ${ARGN} COMMAND
        ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} VERSION=${PROJECT_VERSION}
        LIBDIR=${CMAKE_INSTALL_LIBDIR}
        sh ${CMAKE_CURRENT_SOURCE_DIR}/check ${step} ${PROJECT_BINARY_DIR})
    set_tests_properties(install_${step} PROPERTIES LABELS rig)
endfunction()

add_install_test(and_move)
add_install_test(exports nm readelf)
add_install_test(headers c++)
add_install_test(pkg_config pkg-config c++)
add_install_test(cmake c++)
set_tests_properties(install_and_move PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(install_exports install_headers install_pkg_config install_cmake
                     PROPERTIES FIXTURES_REQUIRED installed)

add_install_test(deb dpkg-deb)
add_install_test(missing_tools make)
