# The plug-in that serves and receives frames, built where UCX's headers and libraries are found.
option(GPUFERRY_UCX "Build the plug-in for UCX, if that is installed" ON)
if(NOT GPUFERRY_UCX OR CMAKE_CROSSCOMPILING OR WIN32)
    return()
endif()
find_path(UCX_INCLUDE_DIR ucp/api/ucp_version.h)
find_library(UCX_UCP_LIBRARY NAMES ucp libucp.so.0)
find_library(UCX_UCS_LIBRARY NAMES ucs libucs.so.0)
if(UCX_INCLUDE_DIR)
    file(STRINGS ${UCX_INCLUDE_DIR}/ucp/api/ucp_version.h minor REGEX "define UCP_API_MINOR")
    string(REGEX MATCH "[0-9]+" minor "${minor}")
endif()
if(NOT UCX_INCLUDE_DIR OR NOT UCX_UCP_LIBRARY OR minor LESS 13)
    message(STATUS "UCX 1.13 or later was not found, so frames cannot be served or received")
    return()
endif()

add_library(gpuferry_ucx MODULE config.c guest.c link.c plain.c)
target_include_directories(gpuferry_ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIR})
target_link_libraries(gpuferry_ucx PRIVATE gpuferry_private ${UCX_UCP_LIBRARY} ${UCX_UCS_LIBRARY}
                      ${CMAKE_DL_LIBS})
# UCX's headers are GNU C.
set_target_properties(gpuferry_ucx PROPERTIES OUTPUT_NAME gpuferry-ucx C_EXTENSIONS ON
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpuferry)
install(TARGETS gpuferry_ucx LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpuferry)
