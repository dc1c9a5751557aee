/* A buffer beside a model of what it should hold. Each function here queues a copy with the
 * library, and makes the same copy in the models with a plain loop. Checking a mirror compares all
 * of it, so every byte around every row is a guard. */
#ifndef SUPPORT_MIRROR_H
#define SUPPORT_MIRROR_H

#include "support/engine.h"

struct mirror {
    struct buffer buffer;
    uint8_t *model;
    CUcontext context;
};

/* In the current context, holding a fresh pattern. The other functions work in any context. */
struct mirror mirror_make(enum buffer_kind kind, size_t bytes);
void mirror_free(struct mirror *mirror);
/* Gives it a fresh pattern. Not ordered after any stream's work, as the check is not. */
void mirror_scramble(struct mirror *mirror);
#define CHECK_MIRROR(mirror) mirror_check(TEST_HERE, #mirror, mirror)
void mirror_check(struct test_place place, const char *text, const struct mirror *mirror);

/* An engine and a stream. */
struct rig {
    gfy_engine *engine;
    CUstream stream;
};

/* With engine_open's engine unless one is given, and a new stream in the current context. */
struct rig rig_open(void);
struct rig rig_with(gfy_engine *engine);
void rig_wait(struct rig rig);
void rig_close(struct rig rig);

/* Where a span or box begins. */
struct spot {
    struct mirror *mirror;
    size_t offset;
    gfy_pitch pitch;
};

/* clang-format off */
#define AT(in, ...) ((struct spot){.mirror = (in), .offset = __VA_ARGS__})
/* clang-format on */

void mirror_copy(struct rig rig, struct spot dst, struct spot src, size_t bytes);
/* Copies all of a mirror to another of its size. */
void mirror_copy_all(struct rig rig, struct mirror *dst, struct mirror *src);
void mirror_copy_3d(struct rig rig, struct spot dst, struct spot src, gfy_extent extent);

/* From 1 to `most`, with every order of magnitude as likely as any other. */
size_t random_size(size_t most);
/* A box that fits in `bytes`, however random_spot pads it. */
gfy_extent random_extent(size_t bytes);
struct spot random_spot(struct mirror *mirror, gfy_extent extent);

void mirror_random_span(struct rig rig, struct mirror *dst, struct mirror *src);
void mirror_random_box(struct rig rig, struct mirror *dst, struct mirror *src);

/* Up to `pieces` pieces of up to `most_bytes`, from any of the sources to any destination. */
struct batch_plan {
    struct mirror *dsts, *srcs;
    size_t dst_count, src_count;
    size_t pieces, max_bytes;
};

/* Returns the bytes copied. */
size_t mirror_random_batch(struct rig rig, struct batch_plan plan);

/* The plain loop. Pitches are as the library takes them. */
void model_copy_3d(uint8_t *dst, gfy_pitch dst_pitch, const uint8_t *src, gfy_pitch src_pitch,
                   gfy_extent extent);

#endif
