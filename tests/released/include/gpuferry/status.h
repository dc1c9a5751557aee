/* Results, error messages and the version. */
#ifndef GPUFERRY_STATUS_H
#define GPUFERRY_STATUS_H

#define GFY_VERSION_MAJOR 0
#define GFY_VERSION_MINOR 1
#define GFY_VERSION_PATCH 0

#if defined(__GNUC__) && !defined(_WIN32)
#define GFY_VISIBLE __attribute__((visibility("default")))
#else
#define GFY_VISIBLE
#endif

#ifdef __cplusplus
#define GFY_API extern "C" GFY_VISIBLE
#else
#define GFY_API GFY_VISIBLE
#endif

typedef enum {
    GFY_OK = 0,
    GFY_PENDING = 1,           /* not a failure: the work has not finished yet */
    GFY_ERROR_ARGUMENT = 2,    /* a bad argument or option; nothing was queued or written */
    GFY_ERROR_NO_GPU = 3,      /* no usable driver or GPU */
    GFY_ERROR_IO = 4,          /* a file or device could not be opened, read or written */
    GFY_ERROR_NO_MEMORY = 5,   /* the message says which: host, pinned host or GPU memory */
    GFY_ERROR_DRIVER = 6,      /* the GPU's driver refused a call */
    GFY_ERROR_GPU_FAULT = 7,   /* the context has failed, and all its work with it */
    GFY_ERROR_UNSUPPORTED = 8, /* a sound request that cannot be served here or now */
    GFY_ERROR_FORKED = 9,      /* the handle belongs to the parent process */
    GFY_ERROR_BUSY = 10,       /* someone else holds the device or buffer */
    GFY_ERROR_TIMEOUT = 11,    /* nothing arrived in the time allowed */
    GFY_ERROR_CANCELLED = 12,  /* another thread stopped the call */
    GFY_END = 13               /* not a failure: the source has nothing more to give */
} gfy_status;

/* The enumerator's own name, such as "GFY_ERROR_IO". Never NULL. */
GFY_API const char *gfy_status_name(gfy_status status);

/* This thread's last failure: what failed, why, and what to do. Empty before the first failure,
 * and valid until the thread's next call into the library. */
GFY_API const char *gfy_last_error(void);

/* The version of the library in use, as "MAJOR.MINOR.PATCH". */
GFY_API const char *gfy_version(void);

#endif
