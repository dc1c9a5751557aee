# The library. Each folder uses only those named before it.
include(${PROJECT_SOURCE_DIR}/cmake/EmbedPtx.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Nvtx.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Vectors.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Vulkan.cmake)

# Adds a folder's sources, and those in its subfolder for this platform, to `result`.
function(collect_sources result)
    foreach(folder ${ARGN})
        file(GLOB found CONFIGURE_DEPENDS ${folder}/*.c ${folder}/${platform}/*.c)
        list(APPEND sources ${found})
    endforeach()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

add_library(gpuferry_private INTERFACE)
target_include_directories(gpuferry_private INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gpuferry_private INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
    target_link_libraries(gpuferry_private INTERFACE synchronization ntdll shell32)
elseif(architecture STREQUAL generic)
    # For <fenv.h>, in convert/float_mode.h.
    target_link_libraries(gpuferry_private INTERFACE m)
endif()

collect_sources(os_sources os)
collect_sources(support_sources base cuda)
collect_sources(core_sources convert convert/${architecture} memory staging engine move peer copy file
                capture capture/sources capture/sources/gentl capture/sources/raw
                capture/destinations capture/record)
if(NOT WIN32)
    collect_sources(linux_sources capture/sources/v4l2 capture/sources/datadev capture/serve)
    list(APPEND core_sources ${linux_sources})
else()
    list(APPEND core_sources capture/serve/absent/server.c)
endif()
if(GPUFERRY_HAS_VULKAN)
    collect_sources(vulkan_sources vulkan capture/destinations/vulkan)
else()
    collect_sources(vulkan_sources capture/destinations/vulkan/absent)
endif()
embed_ptx(pump pump_ptx)
embed_ptx(tensor tensor_ptx)
embed_ptx(workloads workloads_ptx)

add_library(os_objects OBJECT ${os_sources})
add_library(support_objects OBJECT ${support_sources})
add_library(core_objects OBJECT ${core_sources} ${vulkan_sources} ${pump_ptx} ${tensor_ptx})
target_link_libraries(core_objects PRIVATE vulkan_headers)
foreach(target os_objects support_objects core_objects)
    target_link_libraries(${target} PRIVATE gpuferry_private)
endforeach()
if(GPUFERRY_HAS_NVTX)
    target_sources(support_objects PRIVATE base/nvtx/trace.c)
    target_include_directories(support_objects SYSTEM PRIVATE ${GPUFERRY_NVTX_HEADERS})
    target_compile_definitions(gpuferry_private INTERFACE GPUFERRY_NVTX)
endif()
if(GPUFERRY_ASSERTIONS)
    target_compile_definitions(gpuferry_private INTERFACE GPUFERRY_ASSERTIONS)
endif()
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(os_objects PRIVATE LIBRARIES_FROM_PROGRAMS="${libraries}")
set(library_objects $<TARGET_OBJECTS:os_objects> $<TARGET_OBJECTS:support_objects>
                    $<TARGET_OBJECTS:core_objects>)

add_library(gpuferry SHARED ${library_objects})
target_link_libraries(gpuferry PRIVATE gpuferry_private)
target_include_directories(gpuferry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(gpuferry PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
if(WIN32)
    # The objects also serve programs, which should export nothing, so a list names the exports.
    # MSVC's users make their import library from it.
    file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/gpuferry/*.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
    foreach(header ${headers})
        file(READ ${header} text)
        string(REGEX MATCHALL "\nGFY_API [^(;]+" declared "${text}")
        list(TRANSFORM declared REPLACE ".*(gfy_[a-z0-9_]+)$" "    \\1\n")
        string(APPEND exports ${declared})
    endforeach()
    set(exports_file ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/gpuferry.def)
    file(CONFIGURE OUTPUT ${exports_file} CONTENT "LIBRARY gpuferry.dll\nEXPORTS\n${exports}")
    target_sources(gpuferry PRIVATE ${exports_file})
    install(FILES ${exports_file} TYPE LIB COMPONENT development)
else()
    # Never unloaded, since an engine left open still has threads in this code.
    target_link_options(gpuferry PRIVATE LINKER:-z,nodelete
                        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/gpuferry.map)
endif()

# For the emulator: the operating system, and the parsers in base/.
add_library(gpuferry_os STATIC $<TARGET_OBJECTS:os_objects> $<TARGET_OBJECTS:support_objects>)
target_link_libraries(gpuferry_os PUBLIC gpuferry_private)

# For tools and tests: the whole library with its private names, and the stand-in kernels.
add_library(gpuferry_internal STATIC ${library_objects} ${workloads_ptx})
target_link_libraries(gpuferry_internal PUBLIC gpuferry_private)
