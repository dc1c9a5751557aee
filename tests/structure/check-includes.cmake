# Checks that includes run one way between folders, in the order of docs/how-it-works.md's table.
# Usage: cmake -DROOT=SOURCE_TREE -P check-includes.cmake

# Fails for each quoted include under `folder` whose path does not begin as `allowed` says.
function(check_folder folder allowed)
    set(top ${ROOT}/${folder})
    file(GLOB_RECURSE sources ${top}/*.c ${top}/*.h ${top}/*.inc ${top}/*.cu ${top}/*.cuh)
    if(NOT sources)
        message(SEND_ERROR "${folder} has no sources")
    endif()
    foreach(source ${sources})
        file(STRINGS ${source} lines REGEX "^# *include \"")
        foreach(line ${lines})
            if(NOT line MATCHES "include \"(${allowed})" OR line MATCHES "\\.\\./")
                message(SEND_ERROR "${source} may not ${line}")
            endif()
        endforeach()
    endforeach()
endfunction()

file(READ ${ROOT}/docs/how-it-works.md page)
string(REGEX MATCHALL "\n\\| `src/[a-z]+/`" layers "${page}")
list(TRANSFORM layers REPLACE ".*src/([a-z]+)/`" "\\1")

set(above "gpuferry/")
foreach(layer ${layers})
    string(APPEND above "|${layer}/")
    check_folder(src/${layer} "${above}")
endforeach()

file(GLOB entries RELATIVE ${ROOT}/src ${ROOT}/src/*)
foreach(entry ${entries})
    list(FIND layers ${entry} row)
    file(GLOB_RECURSE files ${ROOT}/src/${entry}/*)
    if(files AND row EQUAL -1)
        message(SEND_ERROR "docs/how-it-works.md has no row for src/${entry}/")
    endif()
endforeach()

set(neighbour "[^/]+\"")
check_folder(include "${neighbour}|gpuferry/")
check_folder(examples "${neighbour}")
check_folder(plugins "${neighbour}|os/|capture/sources/aravis_plugin\\.h|capture/serve/ucx_plugin\\.h|gpuferry/")
set(numbers "base/(amount|number|word)\\.h")
check_folder(emulator/gpu
             "${neighbour}|emulator/|os/|kernels/|${numbers}|cuda/types\\.h|cuda/entries\\.inc")
