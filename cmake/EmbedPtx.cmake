# Puts the kernels into the library: their PTX, and where ptxas is found their cubins, which spare
# each new container the driver's compiling.

# A cubin also runs on the later GPUs of its major version.
set(GPUFERRY_CUBINS "70;75;80;90;100;110;120" CACHE STRING
    "The GPU architectures to compile the kernels for, as far as ptxas knows them")
# Under pip, the prefix path holds the build's own packages, and NVIDIA's ptxas among them.
find_program(GPUFERRY_PTXAS ptxas HINTS ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES nvidia/cuda_nvcc/bin bin NO_CMAKE_FIND_ROOT_PATH)

set(cubin_architectures)
if(GPUFERRY_PTXAS)
    execute_process(COMMAND ${GPUFERRY_PTXAS} --help OUTPUT_VARIABLE ptxas_help ERROR_QUIET)
    foreach(architecture ${GPUFERRY_CUBINS})
        if(ptxas_help MATCHES "'sm_${architecture}'")
            list(APPEND cubin_architectures ${architecture})
        endif()
    endforeach()
endif()
if(NOT cubin_architectures)
    message(STATUS "Building without cubins, which need ptxas: the driver will compile the kernels")
endif()

# Makes a C file from src/kernels/ptx/NAME.ptx, and puts its path in `result`. The file defines
# `NAME_image` for module_load, and the text `NAME_ptx`.
function(embed_ptx name result)
    set(ptx ${PROJECT_SOURCE_DIR}/src/kernels/ptx/${name}.ptx)
    set(folder ${PROJECT_BINARY_DIR}/generated)
    set(writer ${PROJECT_SOURCE_DIR}/cmake/WriteModuleImage.cmake)
    file(MAKE_DIRECTORY ${folder})
    set(cubins)
    foreach(architecture ${cubin_architectures})
        set(cubin ${folder}/${name}.sm_${architecture}.cubin)
        add_custom_command(OUTPUT ${cubin} DEPENDS ${ptx} VERBATIM
            COMMAND ${GPUFERRY_PTXAS} --gpu-name sm_${architecture} --output-file ${cubin} ${ptx})
        list(APPEND cubins ${cubin})
    endforeach()
    list(JOIN cubin_architectures , architectures)
    add_custom_command(OUTPUT ${folder}/${name}_image.c DEPENDS ${writer} ${ptx} ${cubins} VERBATIM
        COMMAND ${CMAKE_COMMAND} -Dname=${name} -Dptx=${ptx} -Dfolder=${folder}
                -Darchitectures=${architectures} -P ${writer})
    set(${result} ${folder}/${name}_image.c PARENT_SCOPE)
endfunction()
