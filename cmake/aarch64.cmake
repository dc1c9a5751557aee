# Cross-builds for AArch64 Linux: cmake -S . -B DIR --toolchain cmake/aarch64.cmake
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

# The tests run under QEMU, with the pages of 64 KiB that Grace's kernels have. Only
# the processes of their cases get those, since QEMU itself would inherit the library.
set(CMAKE_CROSSCOMPILING_EMULATOR env QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
    QEMU_SET_ENV=LD_PRELOAD=${CMAKE_BINARY_DIR}/lib/libtest_large_pages.so
    GPUFERRY_TEST_LAUNCHER=qemu-aarch64 qemu-aarch64 -U LD_PRELOAD)
