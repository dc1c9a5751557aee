# The static library, the install tree and the Debian package. Every installed path is relative to
# the file that names it, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(libraries gpuferry)
if(NOT WIN32)
    include(static.cmake)
    list(APPEND libraries gpuferry_static)
endif()

# The name that find_package gives, for projects that use add_subdirectory.
add_library(gpuferry::gpuferry ALIAS gpuferry)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuferry)
install(TARGETS ${libraries} EXPORT gpuferry
        RUNTIME COMPONENT runtime
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE COMPONENT development)
install(EXPORT gpuferry NAMESPACE gpuferry:: FILE gpuferry-targets.cmake DESTINATION ${cmake_folder}
        COMPONENT development)
write_basic_package_version_file(gpuferry-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES gpuferry-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/gpuferry-config-version.cmake
        DESTINATION ${cmake_folder} COMPONENT development)

# Sets NAME to the way from one installed folder to another.
function(path_between name from to)
    file(RELATIVE_PATH path ${from} ${to})
    string(REGEX REPLACE "/$" "" path ${path})
    set(${name} ${path} PARENT_SCOPE)
endfunction()
path_between(pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
path_between(prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
path_between(prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(gpuferry.pc.in gpuferry.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpuferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)

install(FILES gpuferry.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT documentation)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC COMPONENT documentation)

if(NOT WIN32)
    # A wheel's data folder is unpacked at the root of its environment.
    set(data ${CMAKE_INSTALL_DATADIR})
    if(SKBUILD)
        set(data ${SKBUILD_DATA_DIR}/share)
    endif()
    install(FILES completion/gpuferry DESTINATION ${data}/bash-completion/completions)
    install(FILES completion/gpuferry.fish DESTINATION ${data}/fish/vendor_completions.d)
    # Debian's zsh looks in another folder under /usr than under any other prefix.
    install(FILES completion/_gpuferry DESTINATION ${data}/zsh/site-functions)
    if(NOT SKBUILD)
        install(FILES completion/_gpuferry DESTINATION ${data}/zsh/vendor-completions)
    endif()
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT WIN32)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The gpuferry maintainers")
    set(CPACK_PACKAGE_DESCRIPTION
        "Copies any memory to and from NVIDIA GPUs in stream order, at the speed of pinned memory.
This package holds the library, its headers, the command, the plug-ins and the emulated GPU.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libs)
    # dpkg-shlibdeps would make everyone install the libraries of the plug-ins.
    execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc ERROR_QUIET)
    string(REGEX MATCH "[0-9.]+" libc "${libc}")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc})")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libaravis-0.8-0, libucx0, openssl")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpng16-16, pci.ids") # for --png, and for the doctor
    # CPack's own way to make these warns of each plug-in, since those have no version.
    file(CONFIGURE OUTPUT shlibs CONTENT "libgpuferry 0 gpuferry (>= ${PROJECT_VERSION})\n")
    file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
    set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs
                                           ${CMAKE_CURRENT_BINARY_DIR}/triggers)
    include(CPack)
endif()
