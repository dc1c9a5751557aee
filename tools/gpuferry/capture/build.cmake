# Only libpng's header is used here. --png loads the library, or says what to install.
find_package(PNG 1.6 QUIET)
if(PNG_FOUND)
    target_compile_definitions(command_capture PRIVATE HAVE_LIBPNG)
    target_include_directories(command_capture SYSTEM PRIVATE ${PNG_INCLUDE_DIRS})
endif()

# For bench/capture/allocations.c, which counts the library's allocations.
if(NOT MSVC)
    target_link_options(command_bench INTERFACE LINKER:--undefined=__wrap_malloc
                        LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
endif()

target_link_libraries(command_capture PUBLIC vulkan_app)
target_link_libraries(command_bench PUBLIC vulkan_app)
