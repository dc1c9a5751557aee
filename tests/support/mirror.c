/* Keeps buffers and their models in step, and draws random shapes. */
#include "support/mirror.h"

#include <stdlib.h>
#include <string.h>

#define MAX_MIRRORS (2 * BUFFER_KINDS)

static void enter(const struct mirror *mirror)
{
    CU(cuCtxPushCurrent, mirror->context);
}

static void leave(void)
{
    CUcontext popped = NULL;
    CU(cuCtxPopCurrent, &popped);
}

struct mirror mirror_make(enum buffer_kind kind, size_t bytes)
{
    gpu_prepare();
    struct mirror mirror = {buffer_make(kind, bytes, 0), malloc(bytes), NULL};
    CHECK(mirror.model);
    CU(cuCtxGetCurrent, &mirror.context);
    mirror_scramble(&mirror);
    return mirror;
}

void mirror_free(struct mirror *mirror)
{
    enter(mirror);
    buffer_free(&mirror->buffer);
    leave();
    free(mirror->model);
}

void mirror_scramble(struct mirror *mirror)
{
    pattern_fill(mirror->model, mirror->buffer.bytes, test_random());
    enter(mirror);
    buffer_write(&mirror->buffer, mirror->model);
    leave();
}

void mirror_check(struct test_place place, const char *text, const struct mirror *mirror)
{
    enter(mirror);
    buffer_check(place, text, &mirror->buffer, mirror->model, 0);
    leave();
}

struct rig rig_open(void)
{
    return rig_with(engine_open());
}

struct rig rig_with(gfy_engine *engine)
{
    return (struct rig){engine, gpu_stream()};
}

void rig_wait(struct rig rig)
{
    CHECK_OK(gfy_wait(rig.engine, rig.stream));
}

void rig_close(struct rig rig)
{
    CHECK_OK(gfy_close(rig.engine));
    CU(cuStreamDestroy, rig.stream);
}

static uint8_t *address_of(struct spot spot)
{
    return spot.mirror->buffer.data + spot.offset;
}

static uint8_t *model_of(struct spot spot)
{
    return spot.mirror->model + spot.offset;
}

static const char *name_of(struct spot spot)
{
    return buffer_kind_name(spot.mirror->buffer.kind);
}

void mirror_copy(struct rig rig, struct spot dst, struct spot src, size_t bytes)
{
    test_note("%zu bytes to %s + %zu from %s + %zu", bytes, name_of(dst), dst.offset, name_of(src),
              src.offset);
    CHECK_OK(gfy_copy(rig.engine, address_of(dst), address_of(src), bytes, rig.stream));
    memcpy(model_of(dst), model_of(src), bytes);
}

void mirror_copy_all(struct rig rig, struct mirror *dst, struct mirror *src)
{
    mirror_copy(rig, AT(dst, 0), AT(src, 0), src->buffer.bytes);
}

static size_t offset_of_row(gfy_pitch pitch, gfy_extent extent, size_t row, size_t slice)
{
    size_t row_pitch = pitch.row ? pitch.row : extent.width_bytes;
    return slice * (pitch.slice ? pitch.slice : extent.rows * row_pitch) + row * row_pitch;
}

void model_copy_3d(uint8_t *dst, gfy_pitch dst_pitch, const uint8_t *src, gfy_pitch src_pitch,
                   gfy_extent extent)
{
    for (size_t slice = 0; slice < extent.slices; slice++)
        for (size_t row = 0; row < extent.rows; row++)
            memcpy(dst + offset_of_row(dst_pitch, extent, row, slice),
                   src + offset_of_row(src_pitch, extent, row, slice), extent.width_bytes);
}

void mirror_copy_3d(struct rig rig, struct spot dst, struct spot src, gfy_extent extent)
{
    test_note("%zu x %zu x %zu to %s + %zu, pitch {%zu, %zu}, from %s + %zu, pitch {%zu, %zu}",
              extent.width_bytes, extent.rows, extent.slices, name_of(dst), dst.offset,
              dst.pitch.row, dst.pitch.slice, name_of(src), src.offset, src.pitch.row,
              src.pitch.slice);
    CHECK_OK(gfy_copy_3d(rig.engine, address_of(dst), dst.pitch, address_of(src), src.pitch, extent,
                         rig.stream));
    model_copy_3d(model_of(dst), dst.pitch, model_of(src), src.pitch, extent);
}

static bool one_in(size_t chances)
{
    return test_random_below(chances) == 0;
}

size_t random_size(size_t most)
{
    size_t bits = 0;
    while (most >> bits)
        bits++;
    return 1 + test_random_below(most >> test_random_below(bits));
}

/* Half of all values are multiples of 4 or 16, for which the kernels have paths of their own. */
static size_t often_aligned(size_t value)
{
    size_t unit = one_in(2) ? 1 : one_in(2) ? 4 : 16;
    return value - value % unit;
}

/* Padding at most doubles the rows, and then the slices. */
gfy_extent random_extent(size_t bytes)
{
    size_t room = one_in(2) ? bytes / 4 : random_size(bytes / 4);
    size_t width_bytes = size_max(often_aligned(random_size(size_min(room, 64 * KIB))), 1);
    size_t all_rows = room / width_bytes;
    size_t slices = one_in(3) ? 1 : random_size(size_min(all_rows, 40));
    return (gfy_extent){width_bytes, all_rows / slices, slices};
}

static size_t padded(size_t bytes)
{
    return one_in(4) ? bytes : size_max(often_aligned(bytes + random_size(bytes)), bytes);
}

struct spot random_spot(struct mirror *mirror, gfy_extent extent)
{
    gfy_pitch pitch = {0};
    if (!one_in(5)) {
        pitch.row = padded(extent.width_bytes);
        pitch.slice = one_in(2) ? pitch.row * padded(extent.rows) : padded(pitch.row * extent.rows);
    }
    size_t reach =
        offset_of_row(pitch, extent, extent.rows - 1, extent.slices - 1) + extent.width_bytes;
    size_t spare = mirror->buffer.bytes - reach;
    return AT(mirror, one_in(8) ? spare : often_aligned(test_random_below(spare + 1)), pitch);
}

void mirror_random_span(struct rig rig, struct mirror *dst, struct mirror *src)
{
    size_t most = size_min(dst->buffer.bytes, src->buffer.bytes);
    size_t bytes = one_in(2) ? random_size(most) : 1 + test_random_below(most);
    mirror_copy(rig, AT(dst, test_random_below(dst->buffer.bytes - bytes + 1)),
                AT(src, test_random_below(src->buffer.bytes - bytes + 1)), bytes);
}

void mirror_random_box(struct rig rig, struct mirror *dst, struct mirror *src)
{
    gfy_extent extent = random_extent(size_min(dst->buffer.bytes, src->buffer.bytes));
    struct spot to = random_spot(dst, extent);
    mirror_copy_3d(rig, to, random_spot(src, extent), extent);
}

size_t mirror_random_batch(struct rig rig, struct batch_plan plan)
{
    gfy_piece *pieces = malloc(plan.pieces * sizeof *pieces);
    size_t used[MAX_MIRRORS] = {0};
    size_t count = 0;
    size_t all_bytes = 0;
    CHECK(pieces && plan.dst_count <= MAX_MIRRORS);
    for (size_t tries = 0; tries < plan.pieces; tries++) {
        size_t to = test_random_below(plan.dst_count);
        struct mirror *from = &plan.srcs[test_random_below(plan.src_count)];
        size_t bytes = one_in(50) ? 0 : random_size(size_min(plan.max_bytes, from->buffer.bytes));
        struct spot dst = AT(&plan.dsts[to], used[to] + (one_in(4) ? 0 : random_size(32)));
        struct spot src =
            AT(from, often_aligned(test_random_below(from->buffer.bytes - bytes + 1)));
        if (dst.offset + bytes > dst.mirror->buffer.bytes)
            continue;
        used[to] = dst.offset + bytes;
        all_bytes += bytes;
        pieces[count++] = (gfy_piece){address_of(dst), address_of(src), bytes};
        memcpy(model_of(dst), model_of(src), bytes);
    }
    test_note("a batch of %zu pieces of up to %zu bytes", count, plan.max_bytes);
    CHECK_OK(gfy_copy_batch(rig.engine, pieces, count, rig.stream));
    /* The caller may drop the list at once. */
    memset(pieces, 0xff, count * sizeof *pieces);
    free(pieces);
    return all_bytes;
}
