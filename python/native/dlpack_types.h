/* The part of DLPack 1's binary interface that the package uses. A test holds it to dlpack.h. */
#ifndef PYTHON_DLPACK_TYPES_H
#define PYTHON_DLPACK_TYPES_H

#include <stdint.h>

enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_CUDA_MANAGED = 13
};
enum {
    DL_MAJOR = 1,
    DL_MINOR = 1
};
enum {
    DL_READ_ONLY = 1,
    DL_IS_COPIED = 2,
    DL_IS_PADDED = 4
};

struct dl_version {
    uint32_t major, minor;
};

struct dl_device {
    int32_t device_type, device_id;
};

struct dl_type {
    uint8_t code, bits;
    uint16_t lanes;
};

struct dl_tensor {
    void *data;
    struct dl_device device;
    int32_t ndim;
    struct dl_type dtype;
    int64_t *shape;
    int64_t *strides; /* in elements. Before version 1.2, NULL means packed */
    uint64_t byte_offset;
};

struct dl_legacy {
    struct dl_tensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct dl_legacy *);
};

struct dl_versioned {
    struct dl_version version;
    void *manager_ctx;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    struct dl_tensor dl_tensor;
};

struct dl_exchange_header {
    struct dl_version version;
    struct dl_exchange_header *prev_api;
};

/* What a type's __dlpack_c_exchange_api__ holds. Each function returns 0 or raises. */
struct dl_exchange {
    struct dl_exchange_header header;
    void (*managed_tensor_allocator)(void);
    int (*managed_tensor_from_py_object_no_sync)(void *object, struct dl_versioned **tensor);
    void (*managed_tensor_to_py_object_no_sync)(void);
    void (*dltensor_from_py_object_no_sync)(void);
    int (*current_work_stream)(int32_t device_type, int32_t device_id, void **stream);
};

#endif
