# The command. Each subfolder NAME is a subcommand: its sources become the static library
# command_NAME, which defines `const struct command NAME_command`. A build.cmake in that folder may
# add to the library, and unit tests may link it.

# Writes a file of X(name) lines, from which a C file makes its table.
function(write_name_list file)
    list(TRANSFORM ARGN REPLACE "(.+)" "X(\\1)\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" lines)
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file} CONTENT "${lines}")
endfunction()

file(GLOB frame_sources CONFIGURE_DEPENDS *.c)
list(FILTER frame_sources EXCLUDE REGEX "/main\\.c$")
add_library(command_frame STATIC ${frame_sources})
target_include_directories(command_frame PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(command_frame PUBLIC gpuferry_internal $<$<NOT:$<BOOL:${WIN32}>>:m>)

add_executable(gpuferry_command main.c)
# On Windows, gpuferry.pdb beside it is the library's.
set_target_properties(gpuferry_command PROPERTIES OUTPUT_NAME gpuferry PDB_NAME gpuferry-command)
target_link_libraries(gpuferry_command PRIVATE command_frame)
install(TARGETS gpuferry_command)

file(GLOB subcommands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
list(TRANSFORM subcommands REPLACE "/.*" "")
list(REMOVE_DUPLICATES subcommands)
write_name_list(commands.inc ${subcommands})

foreach(name ${subcommands})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/${other_platform}/[^/]*$")
    add_library(command_${name} STATIC ${sources})
    target_link_libraries(command_${name} PUBLIC command_frame)
    target_link_libraries(gpuferry_command PRIVATE command_${name})
    file(GLOB fragment CONFIGURE_DEPENDS ${name}/build.cmake)
    if(fragment)
        include(${fragment})
    endif()
endforeach()
