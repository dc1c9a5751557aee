/* Tensors within mirrors, and the plain loop that copies between their models. */
#ifndef TENSOR_SAMPLE_H
#define TENSOR_SAMPLE_H

#include "file/sheet.h"

extern const struct test_case random_cases[], route_cases[], refusal_cases[], stream_cases[],
    failure_cases[];

#define SAMPLE_MAX_DIMENSIONS 8

/* clang-format off */
#define TYPE(code, bits) ((gfy_type){GFY_TYPE_##code, (bits), 1, 0})
/* clang-format on */

struct shape {
    int dimensions;
    int64_t extents[SAMPLE_MAX_DIMENSIONS];
};

struct sample {
    struct mirror *mirror;
    size_t offset; /* of the element whose indices are all 0 */
    gfy_type type;
    struct shape shape;
    int64_t strides[SAMPLE_MAX_DIMENSIONS]; /* in bytes */
};

size_t shape_elements(struct shape shape);
struct shape random_shape(size_t max_elements);
gfy_type random_convertible_type(void);
/* Two that convert into each other, or now and then twice the same, of up to 16 bytes. */
void random_types(gfy_type *dst, gfy_type *src);

/* A mirror in which no run of bytes is a NaN of any type, since NaNs' payloads may differ. */
struct mirror sample_mirror(enum buffer_kind kind, size_t bytes);
void remove_nans(uint8_t *bytes, size_t count);

/* In C order from `offset` on, or with the dimensions the other way round in memory. */
struct sample sample_dense(struct mirror *mirror, size_t offset, gfy_type type, struct shape shape);
struct sample sample_transposed(struct mirror *mirror, gfy_type type, struct shape shape);
/* Permuted, padded, reversed and misaligned within `bytes` from `offset`, which must hold it twice
 * over. A source may also repeat its elements. */
struct sample random_sample(struct mirror *mirror, size_t offset, size_t bytes, gfy_type type,
                            struct shape shape, bool is_source);

/* The sample must outlive the result. */
gfy_tensor tensor_of(const struct sample *sample);
void model_copy(const struct sample *dst, const struct sample *src);
/* Queues the copy, and makes it in the models. */
void sample_copy(struct rig rig, struct sample dst, struct sample src);

/* With the tests' small staging memory, and these options besides. */
struct rig rig_with_options(bool no_kernels, uint64_t flags);

#endif
