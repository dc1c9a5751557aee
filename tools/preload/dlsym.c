/* Stands in for dlsym, through which the CUDA runtime and most frameworks find the driver.
 *
 * The loader tells what RTLD_NEXT and RTLD_DEFAULT mean from the return address, so the real dlsym
 * must be jumped to and never called. No compiler promises that, hence the assembly. Allocators and
 * sanitizers come here before any constructor has run, so the usual path calls only the loader. */
#include "loader.h"

#include <dlfcn.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#define OLDEST_DLSYM "GLIBC_2.2.5"
#define DLSYM_BODY                                                                                 \
    "endbr64\n"                                                                                    \
    "sub $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset 24\n"                                                                  \
    "mov %rdi, (%rsp)\n"                                                                           \
    "mov %rsi, 8(%rsp)\n"                                                                          \
    "call dlsym_target\n"                                                                          \
    "mov (%rsp), %rdi\n"                                                                           \
    "mov 8(%rsp), %rsi\n"                                                                          \
    "add $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset -24\n"                                                                 \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define OLDEST_DLSYM "GLIBC_2.17"
#define DLSYM_BODY                                                                                 \
    "hint 34\n" /* bti c */                                                                        \
    "stp x29, x30, [sp, -32]!\n"                                                                   \
    ".cfi_adjust_cfa_offset 32\n"                                                                  \
    ".cfi_rel_offset x30, 8\n"                                                                     \
    "stp x0, x1, [sp, 16]\n"                                                                       \
    "bl dlsym_target\n"                                                                            \
    "mov x16, x0\n"                                                                                \
    "ldp x0, x1, [sp, 16]\n"                                                                       \
    "ldp x29, x30, [sp], 32\n"                                                                     \
    ".cfi_adjust_cfa_offset -32\n"                                                                 \
    ".cfi_restore x30\n"                                                                           \
    "br x16\n"
#endif

__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 4\n"
        "dlsym:\n"
        ".cfi_startproc\n" DLSYM_BODY ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");

union lookup {
    void *address;
    loader_lookup *function;
};

loader_lookup *loader_system_dlsym(void)
{
    static _Atomic(loader_lookup *) system;
    /* Only the C library's has a version. */
    if (!system)
        system = (union lookup){dlvsym(RTLD_NEXT, "dlsym", OLDEST_DLSYM)}.function;
    return system;
}

loader_lookup *loader_next_dlsym(void)
{
    static _Atomic(loader_lookup *) next;
    if (!next)
        next = (union lookup){loader_system_dlsym()(RTLD_NEXT, "dlsym")}.function;
    return next;
}

__attribute__((used)) loader_lookup *dlsym_target(void *handle, const char *symbol);

loader_lookup *dlsym_target(void *handle, const char *symbol)
{
    if (handle != RTLD_NEXT && symbol &&
        ((symbol[0] == 'c' && symbol[1] == 'u') || (symbol[0] == 'g' && symbol[1] == 'p')))
        return loader_choose(handle, symbol);
    return loader_next_dlsym();
}
