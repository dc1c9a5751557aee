# The plug-in for GigE Vision and USB3 Vision cameras and GenICam features,
# built where Aravis is installed.
option(GPUFERRY_ARAVIS "Build the plug-in for Aravis, if that is installed" ON)
if(NOT GPUFERRY_ARAVIS OR CMAKE_CROSSCOMPILING)
    return()
endif()
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(aravis QUIET IMPORTED_TARGET GLOBAL aravis-0.8>=0.8.25 gio-2.0)
endif()
if(NOT TARGET PkgConfig::aravis)
    message(STATUS "Aravis 0.8.25 or later was not found, so there is no source aravis")
    return()
endif()

add_library(gpuferry_aravis MODULE camera.c features.c port.c stream.c)
target_link_libraries(gpuferry_aravis PRIVATE gpuferry_private PkgConfig::aravis)
set_target_properties(gpuferry_aravis PROPERTIES
                      OUTPUT_NAME gpuferry-aravis
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpuferry)
set(folder ${CMAKE_INSTALL_LIBDIR}/gpuferry)
if(WIN32)
    set(folder ${CMAKE_INSTALL_BINDIR})
    set_target_properties(gpuferry_aravis PROPERTIES PREFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
install(TARGETS gpuferry_aravis LIBRARY DESTINATION ${folder})
