/* What C11 leaves to the compiler. */
#ifndef OS_COMPILER_H
#define OS_COMPILER_H

#if defined(__MINGW32__)
#define OS_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__)
#define OS_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define OS_PRINTF(text, first)
#endif

#ifdef _MSC_VER
#define OS_THREAD_LOCAL __declspec(thread)
#else
#define OS_THREAD_LOCAL _Thread_local
#endif

/* Starts bringing a line into the core's second-level cache. */
#ifdef __GNUC__
#define OS_PREFETCH(address) __builtin_prefetch((address), 0, 2)
#else
#define OS_PREFETCH(address) ((void)(address))
#endif

/* Starts bringing a line into the core's first-level cache, to be written. */
#ifdef __GNUC__
#define OS_PREFETCH_TO_WRITE(address) __builtin_prefetch((address), 1, 3)
#else
#define OS_PREFETCH_TO_WRITE(address) ((void)(address))
#endif

/* For inner loops whose constant arguments must reach their bodies. */
#ifdef __GNUC__
#define OS_ALWAYS_INLINE inline __attribute__((always_inline))
#define OS_PRAGMA(text) _Pragma(#text)
#define OS_UNROLL(times) OS_PRAGMA(GCC unroll times)
#else
#define OS_ALWAYS_INLINE __forceinline
#define OS_UNROLL(times)
#endif

/* Variables that different threads write are kept this far apart, against false sharing. */
#define OS_CACHE_LINE 64

#endif
