# How all C in the project is compiled, and where the results go.

if(NOT build_type_given AND NOT CMAKE_CONFIGURATION_TYPES)
    if(MSVC)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
    else()
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
    endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the install tree's layout, so its parts find each other in the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# `platform` names the subfolders that hold this system's code.
if(WIN32)
    set(platform windows)
    set(other_platform posix)
    add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI
                            _CRT_SECURE_NO_WARNINGS)
else()
    set(platform posix)
    set(other_platform windows)
    add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
endif()
if(MINGW)
    # C99's printf in place of the system's older one, and no DLL of the compiler's to ship.
    add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
    add_link_options(-static-libgcc)
    set(CMAKE_SHARED_LIBRARY_PREFIX "")
endif()

if(MSVC)
    add_compile_options(/W3 /utf-8 $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
    # An incremental link would give gpuferry.dll and gpuferry.exe one .ilk file.
    add_link_options(/INCREMENTAL:NO)
else()
    add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                        -Wmissing-prototypes -Wvla)
    # mingw-w64's isnan and isfinite convert to float in a branch that is not taken.
    add_compile_options($<$<BOOL:${MINGW}>:-Wno-float-conversion>)
endif()
if(GPUFERRY_WERROR)
    add_compile_options($<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
endif()
if(GPUFERRY_SANITIZE)
    add_compile_options(-fsanitize=${GPUFERRY_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${GPUFERRY_SANITIZE})
endif()

find_package(Threads REQUIRED)
