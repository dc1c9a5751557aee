/* Reads mingw-w64's headers, which need GNU C, and then forbids what MSVC lacks. */
#pragma clang system_header

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_INTRINSICS
#include <immintrin.h>
/* Clang declares Microsoft's _setjmp here, which takes other arguments than mingw-w64's. */
#define _setjmp microsoft_setjmp
#include <intrin.h>
#undef _setjmp
#endif

#ifdef WITH_WINDOWS_H
#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <psapi.h>
#include <shellapi.h>
#include <sys/stat.h>
#include <wchar.h>
#include <winternl.h>
#endif

#undef __GNUC__
#undef __MINGW32__
#undef __x86_64__
#undef __forceinline
#pragma GCC poison __attribute__ __asm__ __typeof__ __int128 __builtin_expect __builtin_prefetch
#pragma GCC poison __builtin_clz __builtin_clzll __builtin_ctz __builtin_ctzll __builtin_popcount
#pragma GCC poison __builtin_add_overflow __builtin_mul_overflow __builtin_cpu_supports
#pragma GCC poison aligned_alloc max_align_t ssize_t strcasecmp strncasecmp strtok_r
