# Looks for NVTX's headers, which come with the CUDA toolkit, and sets GPUFERRY_HAS_NVTX.
option(GPUFERRY_NVTX "Mark calls and steps for profilers, if NVTX's headers are found" ON)
find_program(GPUFERRY_NVCC nvcc)
get_filename_component(toolkit "${GPUFERRY_NVCC}/../.." ABSOLUTE)
find_path(GPUFERRY_NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ${toolkit} ENV CUDA_PATH
          PATHS /usr/local/cuda PATH_SUFFIXES include)

set(GPUFERRY_HAS_NVTX OFF)
if(GPUFERRY_NVTX AND GPUFERRY_NVTX_HEADERS AND NOT CMAKE_CROSSCOMPILING)
    set(GPUFERRY_HAS_NVTX ON)
endif()
