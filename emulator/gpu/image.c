/* Reads the names of kernels from PTX, or from a cubin, which is a 64-bit ELF file. */
#include "emulator/gpu/image.h"

#include "emulator/gpu/call.h"
#include "emulator/gpu/machine.h"

#include <stdio.h>
#include <string.h>

/* Offsets in the file's header, and in a section's. */
#define ELF_ABI_VERSION 8
#define ELF_SECTIONS 40
#define ELF_FLAGS 48
#define ELF_SECTION_COUNT 60
#define ELF_NAMES_SECTION 62
#define SECTION_NAME 0
#define SECTION_CONTENTS 24
#define SECTION_BYTES 64
/* From this version on, the architecture is the second byte of the flags and not the first. */
#define LATER_ABI_VERSION 8

static uint64_t field(const char *image, uint64_t offset, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, image + offset, bytes);
    return value;
}

static bool is_cubin(const char *image)
{
    return strncmp(image, "\177ELF", 4) == 0;
}

CUresult image_check(const void *image)
{
    if (!is_cubin(image)) {
        REQUIRE(strstr(image, ".version"), CUDA_ERROR_INVALID_IMAGE);
        return machine.lacks_kernels ? CUDA_ERROR_JIT_COMPILER_NOT_FOUND : CUDA_SUCCESS;
    }
    REQUIRE(!machine.refuses_cubins, CUDA_ERROR_INVALID_IMAGE);
    bool is_later = field(image, ELF_ABI_VERSION, 1) >= LATER_ABI_VERSION;
    uint64_t made_for = field(image, ELF_FLAGS + (uint64_t)is_later, 1);
    bool runs = made_for / 10 == machine.architecture / 10 && made_for <= machine.architecture;
    return runs ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static bool has_section(const char *cubin, const char *name)
{
    const char *sections = cubin + field(cubin, ELF_SECTIONS, 8);
    const char *of_names = sections + field(cubin, ELF_NAMES_SECTION, 2) * SECTION_BYTES;
    const char *names = cubin + field(of_names, SECTION_CONTENTS, 8);
    for (uint64_t i = 0; i < field(cubin, ELF_SECTION_COUNT, 2); i++)
        if (strcmp(names + field(sections + i * SECTION_BYTES, SECTION_NAME, 4), name) == 0)
            return true;
    return false;
}

bool image_has_kernel(const void *image, const char *name)
{
    char mark[128];
    snprintf(mark, sizeof mark, is_cubin(image) ? ".text.%s" : ".entry %s(", name);
    return is_cubin(image) ? has_section(image, mark) : strstr(image, mark) != NULL;
}
