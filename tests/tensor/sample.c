/* The model converts one element at a time, with the tests' own reference. */
#include "tensor/sample.h"

#include "support/element.h"

#include <string.h>

static const struct {
    uint8_t code, bits;
    enum element_kind kind;
} types[] = {{GFY_TYPE_BOOL, 8, ELEMENT_BOOL},        {GFY_TYPE_INT, 8, ELEMENT_INT8},
             {GFY_TYPE_UINT, 8, ELEMENT_UINT8},       {GFY_TYPE_INT, 16, ELEMENT_INT16},
             {GFY_TYPE_UINT, 16, ELEMENT_UINT16},     {GFY_TYPE_INT, 32, ELEMENT_INT32},
             {GFY_TYPE_UINT, 32, ELEMENT_UINT32},     {GFY_TYPE_INT, 64, ELEMENT_INT64},
             {GFY_TYPE_UINT, 64, ELEMENT_UINT64},     {GFY_TYPE_FLOAT, 16, ELEMENT_FLOAT16},
             {GFY_TYPE_BFLOAT, 16, ELEMENT_BFLOAT16}, {GFY_TYPE_FLOAT, 32, ELEMENT_FLOAT32},
             {GFY_TYPE_FLOAT, 64, ELEMENT_FLOAT64}};

static size_t bytes_of(gfy_type type)
{
    return (size_t)type.bits * type.lanes / 8;
}

static struct element element_for(gfy_type type)
{
    size_t i = 0;
    while (types[i].code != type.code || types[i].bits != type.bits)
        i++;
    return (struct element){types[i].kind, type.swapped, type.bits / 8U};
}

size_t shape_elements(struct shape shape)
{
    size_t elements = 1;
    for (int i = 0; i < shape.dimensions; i++)
        elements *= (size_t)shape.extents[i];
    return elements;
}

struct shape random_shape(size_t max_elements)
{
    struct shape shape = {(int)random_size(SAMPLE_MAX_DIMENSIONS), {0}};
    size_t left = test_random_below(3) ? max_elements : random_size(max_elements);
    int widest = (int)test_random_below((size_t)shape.dimensions);
    for (int i = 0; i < shape.dimensions; i++) {
        size_t most = shape.dimensions > 3 ? size_min(left, 6) : left;
        shape.extents[i] = i == widest ? 1 : (int64_t)random_size(most);
        left /= (size_t)shape.extents[i];
    }
    shape.extents[widest] = (int64_t)(left - test_random_below(left / 2 + 1));
    shape.extents[widest] += !shape.extents[widest];
    return shape;
}

gfy_type random_convertible_type(void)
{
    size_t i = test_random_below(COUNT_OF(types));
    return (gfy_type){types[i].code, types[i].bits, 1, types[i].bits > 8 && !test_random_below(5)};
}

void random_types(gfy_type *dst, gfy_type *src)
{
    *src = random_convertible_type();
    if (!test_random_below(8))
        *src = (gfy_type){GFY_TYPE_OPAQUE, 8, (uint16_t)random_size(16), 0};
    *dst = src->code == GFY_TYPE_OPAQUE || !test_random_below(3) ? *src : random_convertible_type();
}

/* The high byte of any float's NaN has these five bits of its exponent set. */
void remove_nans(uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((bytes[i] & 0x7c) == 0x7c)
            bytes[i] ^= 0x38;
}

struct mirror sample_mirror(enum buffer_kind kind, size_t bytes)
{
    struct mirror mirror = mirror_make(kind, bytes);
    remove_nans(mirror.model, bytes);
    buffer_write(&mirror.buffer, mirror.model);
    return mirror;
}

struct sample sample_dense(struct mirror *mirror, size_t offset, gfy_type type, struct shape shape)
{
    struct sample sample = {mirror, offset, type, shape, {0}};
    int64_t stride = (int64_t)bytes_of(type);
    for (int i = shape.dimensions; i--; stride *= shape.extents[i])
        sample.strides[i] = stride;
    return sample;
}

struct sample sample_transposed(struct mirror *mirror, gfy_type type, struct shape shape)
{
    struct sample sample = {mirror, 0, type, shape, {0}};
    int64_t stride = (int64_t)bytes_of(type);
    for (int i = 0; i < shape.dimensions; stride *= shape.extents[i++])
        sample.strides[i] = stride;
    return sample;
}

/* Returns the bytes that it reaches. */
static size_t draw_strides(struct sample *sample, bool is_source)
{
    int order[SAMPLE_MAX_DIMENSIONS] = {0};
    bool permutes = test_random_below(2);
    for (int i = 0; i < sample->shape.dimensions; i++) {
        int other = permutes ? (int)test_random_below((size_t)i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    size_t element = bytes_of(sample->type);
    size_t reach = element;
    for (int i = sample->shape.dimensions; i--;) {
        size_t draw = test_random_below(16);
        size_t stride = draw == 0   ? 2 * reach
                        : draw == 1 ? reach + 1
                                    : reach + (draw == 2) * element;
        if (is_source && draw >= 14)
            stride = draw == 14 ? 0 : element;
        size_t span = stride * (size_t)(sample->shape.extents[order[i]] - 1);
        sample->strides[order[i]] = draw == 3 || draw == 4 ? -(int64_t)stride : (int64_t)stride;
        sample->offset += sample->strides[order[i]] < 0 ? span : 0;
        reach += span;
    }
    return reach;
}

struct sample random_sample(struct mirror *mirror, size_t offset, size_t bytes, gfy_type type,
                            struct shape shape, bool is_source)
{
    for (;;) {
        size_t skipped = test_random_below(4) ? 0 : test_random_below(17);
        struct sample sample = {mirror, offset + skipped, type, shape, {0}};
        if (skipped + draw_strides(&sample, is_source) <= bytes)
            return sample;
    }
}

gfy_tensor tensor_of(const struct sample *sample)
{
    return (gfy_tensor){sample->mirror->buffer.data + sample->offset,
                        sample->type,
                        sample->shape.dimensions,
                        sample->shape.extents,
                        sample->strides,
                        .strides_in_bytes = 1};
}

void model_copy(const struct sample *dst, const struct sample *src)
{
    bool same = dst->type.code == src->type.code && dst->type.bits == src->type.bits &&
                dst->type.swapped == src->type.swapped;
    struct element to = same ? (struct element){0} : element_for(dst->type);
    struct element from = same ? to : element_for(src->type);
    int64_t index[SAMPLE_MAX_DIMENSIONS] = {0};
    for (size_t left = shape_elements(dst->shape); left; left--) {
        int64_t dst_at = (int64_t)dst->offset;
        int64_t src_at = (int64_t)src->offset;
        for (int i = 0; i < dst->shape.dimensions; i++) {
            dst_at += index[i] * dst->strides[i];
            src_at += index[i] * src->strides[i];
        }
        if (same)
            memcpy(dst->mirror->model + dst_at, src->mirror->model + src_at, bytes_of(dst->type));
        else
            element_convert(dst->mirror->model + dst_at, to, src->mirror->model + src_at, from);
        for (int i = dst->shape.dimensions; i-- && ++index[i] == dst->shape.extents[i];)
            index[i] = 0;
    }
}

void sample_copy(struct rig rig, struct sample dst, struct sample src)
{
    gfy_tensor to = tensor_of(&dst);
    gfy_tensor from = tensor_of(&src);
    CHECK_OK(gfy_copy_tensor(rig.engine, &to, &from, GFY_CONVERT, rig.stream));
    model_copy(&dst, &src);
}

struct rig rig_with_options(bool no_kernels, uint64_t flags)
{
    gfy_options options = GFY_OPTIONS_INIT;
    gfy_engine *engine;
    options.staging_bytes = MIB;
    options.no_kernels = no_kernels;
    options.flags = flags;
    gpu_prepare();
    CHECK_OK(gfy_open(&options, &engine));
    return rig_with(engine);
}
