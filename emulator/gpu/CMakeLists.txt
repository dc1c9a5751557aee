# The emulated GPU: a library with the CUDA driver's entry points.

# Every kernel is compiled for the host too, and listed so that a module can find it by name.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_sources})
foreach(source ${kernel_sources})
    file(STRINGS ${source} kernels REGEX "^KERNEL(_BLOCK|_HEAVY)?\\(")
    foreach(kernel ${kernels})
        string(REGEX REPLACE "^[A-Z_]+\\(([a-z0-9_]+).*" "X(\\1)\n" twin "${kernel}")
        string(APPEND twins "${twin}")
    endforeach()
endforeach()
file(CONFIGURE OUTPUT twins.inc CONTENT "${twins}")

collect_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(gpuferry_emulated SHARED ${sources} ${kernel_sources})
target_include_directories(gpuferry_emulated PRIVATE ${PROJECT_SOURCE_DIR}
                                                     ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpuferry_emulated PRIVATE gpuferry_os)
set_target_properties(gpuferry_emulated PROPERTIES
                      OUTPUT_NAME gpuferry-emulated
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpuferry)
# Its threads outlive dlclose. Like the driver, it hands out its own functions even where a
# preloaded library has their names. It must not export the gfy_ functions that it links in.
if(NOT WIN32)
    target_link_options(gpuferry_emulated PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions
                        LINKER:--exclude-libs,ALL)
endif()

install(TARGETS gpuferry_emulated LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpuferry)
