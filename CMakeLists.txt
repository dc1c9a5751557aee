cmake_minimum_required(VERSION 3.18)

file(STRINGS include/gpuferry/status.h version REGEX "#define GFY_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
# Noted first, since project() chooses Debug for MSVC and clang-cl.
set(build_type_given ${CMAKE_BUILD_TYPE} $ENV{CMAKE_BUILD_TYPE})
project(gpuferry VERSION ${version} LANGUAGES C
        DESCRIPTION "Moves data to, from and between GPUs at the speed of the link")

# The tests need a linker with --wrap, which MSVC's lacks.
include(CMakeDependentOption)
cmake_dependent_option(GPUFERRY_TESTS "Build the tests and examples" ON "NOT MSVC" OFF)
option(GPUFERRY_WERROR "Treat warnings as errors" OFF)
option(GPUFERRY_ASSERTIONS "Check invariants at run time, and abort if one is broken" OFF)
set(GPUFERRY_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)

add_subdirectory(src)

# Each of these folders holds users of the library, which describe their own build.
set(parts emulator/* tools/* plugins/* python packaging)
if(GPUFERRY_TESTS)
    enable_testing()
    list(APPEND parts benchmarks examples tests)
endif()
foreach(part ${parts})
    file(GLOB lists CONFIGURE_DEPENDS ${part}/CMakeLists.txt)
    foreach(list ${lists})
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endforeach()
