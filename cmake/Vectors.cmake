# Chooses the vector loops of src/convert/: `architecture` names their subfolder.
set(architecture generic)
if(CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(architecture x86_64)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture aarch64)
endif()

# Only these two files may use the newer instructions, and they run only where those exist.
if(MSVC)
    set(avx2 /arch:AVX2)
    set(avx512 /arch:AVX512)
    if(CMAKE_C_COMPILER_ID STREQUAL Clang)
        # Without this, clang-cl's headers do not declare _xgetbv.
        set_source_files_properties(convert/x86_64/sets.c PROPERTIES COMPILE_OPTIONS -mxsave)
    endif()
else()
    set(avx2 -mavx2 -mf16c)
    set(avx512 -mavx512f -mavx512dq -mprfchw)
endif()
if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # GCC spills wide vectors with aligned moves, to a stack that Windows aligns to only 16 bytes.
    list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
    list(APPEND avx512 -Wa,-muse-unaligned-vector-move)
endif()
set_source_files_properties(convert/x86_64/avx2.c PROPERTIES COMPILE_OPTIONS "${avx2}")
set_source_files_properties(convert/x86_64/avx512.c PROPERTIES COMPILE_OPTIONS "${avx512}")
