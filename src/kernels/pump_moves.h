/* How a block moves one slot. Every access across the link is a whole, aligned vector. */
#ifndef KERNELS_PUMP_MOVES_H
#define KERNELS_PUMP_MOVES_H

#include "kernels/dialect.h"
#include "kernels/pump.h"

#define VECTOR_BYTES 16
/* Loads that a thread has in flight, to hide the link's latency. */
#define LOADS_AHEAD 4
#define WARP_THREADS 32

/* A box, ready for use. */
struct place {
    uint8_t *start;
    uint64_t width, rows, row_pitch, slice_pitch;
    uint32_t grain; /* the widest access that every row allows: 16, 4 or 1 bytes */
};

/* A vector as a number, to be shifted. */
struct wide {
    uint64_t low, high;
};

KERNEL_FUNCTION struct wide wide_from(kernel_vector vector)
{
    struct wide wide = {vector.x | (uint64_t)vector.y << 32, vector.z | (uint64_t)vector.w << 32};
    return wide;
}

KERNEL_FUNCTION kernel_vector vector_from(uint64_t low, uint64_t high)
{
    kernel_vector vector = {(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high,
                            (uint32_t)(high >> 32)};
    return vector;
}

/* The 64 bits that begin `bits` (0 to 56) into the pair. */
KERNEL_FUNCTION uint64_t funnel(uint64_t low, uint64_t high, uint32_t bits)
{
    return bits ? low >> bits | high << (64 - bits) : low;
}

KERNEL_FUNCTION uint64_t offset_in(const struct place *place, uint64_t offset, uint64_t *column)
{
    *column = offset;
    if (offset < place->width)
        return offset;
    uint64_t row = offset / place->width;
    uint64_t slice = row / place->rows;
    *column = offset - row * place->width;
    return slice * place->slice_pitch + (row - slice * place->rows) * place->row_pitch + *column;
}

KERNEL_FUNCTION struct place place_of(const struct pump_box *box, uint64_t bytes)
{
    uint64_t bits = box->address;
    if (bytes > box->width)
        bits |= box->width | box->row_pitch | box->slice_pitch;
    struct place place = {0, box->width, box->rows, box->row_pitch, box->slice_pitch, 1};
    if (bits % 4 == 0)
        place.grain = bits % VECTOR_BYTES ? 4 : VECTOR_BYTES;
    uint64_t column;
    place.start = (uint8_t *)kernel_memory(box->address, offset_in(&place, bytes - 1, &column) + 1);
    return place;
}

KERNEL_FUNCTION uint32_t bytes_of_vector(uint64_t offset, uint64_t end)
{
    return end - offset < VECTOR_BYTES ? (uint32_t)(end - offset) : VECTOR_BYTES;
}

KERNEL_FUNCTION uint32_t step_for(const struct place *place, uint32_t bytes)
{
    return place->grain >= 4 && bytes % 4 == 0 ? 4 : 1;
}

/* Stores a vector at `offset` of the box's bytes, leaving out what lies past `end`. */
KERNEL_FUNCTION void scatter(const struct place *place, uint64_t offset, uint64_t end,
                             kernel_vector vector)
{
    uint64_t column;
    uint64_t at = offset_in(place, offset, &column);
    uint32_t bytes = bytes_of_vector(offset, end);
    if (place->grain == VECTOR_BYTES && bytes == VECTOR_BYTES) {
        *(kernel_vector *)(place->start + at) = vector;
        return;
    }
    struct wide wide = wide_from(vector);
    uint32_t step = step_for(place, bytes);
    for (uint32_t done = 0; done < bytes; done += step, at += step, column += step) {
        if (column == place->width)
            at = offset_in(place, offset + done, &column);
        uint64_t value = (done < 8 ? wide.low : wide.high) >> done % 8 * 8;
        if (step == 4)
            *(uint32_t *)(place->start + at) = (uint32_t)value;
        else
            place->start[at] = (uint8_t)value;
    }
}

KERNEL_FUNCTION kernel_vector gather(const struct place *place, uint64_t offset, uint64_t end)
{
    uint64_t column;
    uint64_t at = offset_in(place, offset, &column);
    uint32_t bytes = bytes_of_vector(offset, end);
    if (place->grain == VECTOR_BYTES && bytes == VECTOR_BYTES)
        return *(const kernel_vector *)(place->start + at);
    struct wide wide = {0, 0};
    uint32_t step = step_for(place, bytes);
    for (uint32_t done = 0; done < bytes; done += step, at += step, column += step) {
        if (column == place->width)
            at = offset_in(place, offset + done, &column);
        uint64_t value = step == 4 ? *(const uint32_t *)(place->start + at) : place->start[at];
        if (done < 8)
            wide.low |= value << done * 8;
        else
            wide.high |= value << (done - 8) * 8;
    }
    return vector_from(wide.low, wide.high);
}

KERNEL_FUNCTION void slot_to_box(const struct place *place, uint64_t start, uint64_t end,
                                 const kernel_vector *slot)
{
    uint64_t vectors = (end - start + VECTOR_BYTES - 1) / VECTOR_BYTES;
    uint64_t stride = kernel_threads();
    for (uint64_t i = kernel_thread(); i < vectors; i += LOADS_AHEAD * stride) {
        kernel_vector loaded[LOADS_AHEAD];
        KERNEL_UNROLL
        for (uint32_t k = 0; k < LOADS_AHEAD; k++)
            loaded[k] = kernel_load_fresh(slot + (i + k * stride < vectors ? i + k * stride : i));
        /* One copy of scatter, fed by rotating the registers, keeps the driver's compiler quick. */
        for (uint64_t at = i; at < vectors && at < i + LOADS_AHEAD * stride; at += stride) {
            scatter(place, start + at * VECTOR_BYTES, end, loaded[0]);
            KERNEL_UNROLL
            for (uint32_t k = 1; k < LOADS_AHEAD; k++)
                loaded[k - 1] = loaded[k];
        }
    }
}

KERNEL_FUNCTION void box_to_slot(const struct place *place, uint64_t start, uint64_t end,
                                 kernel_vector *slot)
{
    for (uint64_t i = kernel_thread(); start + i * VECTOR_BYTES < end; i += kernel_threads())
        slot[i] = gather(place, start + i * VECTOR_BYTES, end);
}

/* The 16 bytes that begin `skew` bytes into an aligned vector. */
KERNEL_FUNCTION kernel_vector load_skewed(const kernel_vector *from, uint32_t skew)
{
    if (!skew)
        return kernel_load_fresh(from);
    struct wide a = wide_from(kernel_load_fresh(from));
    struct wide b = wide_from(kernel_load_fresh(from + 1));
    uint32_t bits = skew % 8 * 8;
    if (skew < 8)
        return vector_from(funnel(a.low, a.high, bits), funnel(a.high, b.low, bits));
    return vector_from(funnel(a.high, b.low, bits), funnel(b.low, b.high, bits));
}

KERNEL_FUNCTION void move_vectors(kernel_vector *dst, const kernel_vector *src, uint32_t skew,
                                  uint32_t vectors, uint32_t lane, uint32_t lanes)
{
    uint32_t i = lane;
    for (; i + (LOADS_AHEAD - 1) * lanes < vectors; i += LOADS_AHEAD * lanes) {
        kernel_vector loaded[LOADS_AHEAD];
        KERNEL_UNROLL
        for (uint32_t k = 0; k < LOADS_AHEAD; k++)
            loaded[k] = load_skewed(src + (i + k * lanes), skew);
        KERNEL_UNROLL
        for (uint32_t k = 0; k < LOADS_AHEAD; k++)
            dst[i + k * lanes] = loaded[k];
    }
    for (; i < vectors; i += lanes)
        dst[i] = load_skewed(src + i, skew);
}

/* One warp's copy, at any alignment. It reads nothing outside the source. */
KERNEL_FUNCTION void run_move(struct wide move, uint32_t lane, uint32_t lanes)
{
    uint64_t mask = ((uint64_t)1 << PUMP_ADDRESS_BITS) - 1;
    uint32_t bytes =
        (uint32_t)(move.low >> PUMP_ADDRESS_BITS << 8 | move.high >> PUMP_ADDRESS_BITS);
    uint8_t *dst = (uint8_t *)kernel_memory(move.low & mask, bytes);
    const uint8_t *src = (const uint8_t *)kernel_memory(move.high & mask, bytes);

    uint32_t head = (uint32_t)(0 - move.low) % VECTOR_BYTES;
    uint32_t skew = (uint32_t)(move.high + head) % VECTOR_BYTES;
    if (head < skew)
        head += VECTOR_BYTES;
    uint32_t overread = skew ? VECTOR_BYTES - skew : 0;
    uint32_t vectors = bytes > head + overread ? (bytes - head - overread) / VECTOR_BYTES : 0;
    if (vectors)
        move_vectors((kernel_vector *)(dst + head), (const kernel_vector *)(src + head - skew),
                     skew, vectors, lane, lanes);
    uint32_t body = vectors * VECTOR_BYTES;
    for (uint32_t i = lane; i < bytes - body; i += lanes) {
        uint32_t at = i < head ? i : i + body;
        dst[at] = ((const volatile uint8_t *)src)[at];
    }
}

/* The header crosses the link once, since reads of one host line would go one after another. */
KERNEL_FUNCTION void run_list(const kernel_vector *moves, uint32_t header_vectors, uint32_t part,
                              uint32_t parts)
{
    KERNEL_SHARED kernel_vector header[PUMP_MAX_HEADER_BYTES / VECTOR_BYTES];
    for (uint32_t i = kernel_thread(); i < header_vectors; i += kernel_threads())
        header[i] = kernel_load_fresh(moves + i);
    kernel_barrier();
    uint32_t lanes = kernel_threads() < WARP_THREADS ? kernel_threads() : WARP_THREADS;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no header is empty */
    for (uint32_t i = kernel_thread() / lanes * parts + part; i < header[0].x;
         i += kernel_threads() / lanes * parts)
        run_move(wide_from(header[1 + i]), kernel_thread() % lanes, lanes);
}

#endif
