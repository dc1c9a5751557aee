/* Which of the caller's element types can be copied into which. */
#include "move/element_type.h"

#include "base/number.h"

#include <stdio.h>

#define TYPE_COMPLEX 5 /* DLPack's kDLComplex, whose `bits` counts both halves */

struct type_name {
    char text[64];
};

static const struct {
    uint8_t code, bits;
} convertible[ELEMENT_KINDS] = {
    [ELEMENT_BOOL] = {GFY_TYPE_BOOL, 8},        [ELEMENT_INT8] = {GFY_TYPE_INT, 8},
    [ELEMENT_UINT8] = {GFY_TYPE_UINT, 8},       [ELEMENT_INT16] = {GFY_TYPE_INT, 16},
    [ELEMENT_UINT16] = {GFY_TYPE_UINT, 16},     [ELEMENT_INT32] = {GFY_TYPE_INT, 32},
    [ELEMENT_UINT32] = {GFY_TYPE_UINT, 32},     [ELEMENT_INT64] = {GFY_TYPE_INT, 64},
    [ELEMENT_UINT64] = {GFY_TYPE_UINT, 64},     [ELEMENT_FLOAT16] = {GFY_TYPE_FLOAT, 16},
    [ELEMENT_BFLOAT16] = {GFY_TYPE_BFLOAT, 16}, [ELEMENT_FLOAT32] = {GFY_TYPE_FLOAT, 32},
    [ELEMENT_FLOAT64] = {GFY_TYPE_FLOAT, 64},
};

static uint32_t type_bits(gfy_type type)
{
    return (uint32_t)type.bits * type.lanes;
}

/* Lanes of one byte have no order, unless they only spell out the size of an opaque type. */
static bool is_swapped(gfy_type type)
{
    return type.swapped && (type.code == GFY_TYPE_OPAQUE ? type_bits(type) : type.bits) > 8;
}

static struct type_name name_of(gfy_type type)
{
    static const char *const stems[] = {"int",    "uint",    "float", "opaque",
                                        "bfloat", "complex", "bool"};
    char lane[32], lanes[8] = "";
    if (type.code >= COUNT_OF(stems))
        snprintf(lane, sizeof lane, "DLPack type %d of %d bits", type.code, type.bits);
    else if (type.code == GFY_TYPE_BOOL && type.bits == 8)
        snprintf(lane, sizeof lane, "bool");
    else
        snprintf(lane, sizeof lane, "%s%d", stems[type.code], type.bits);
    if (type.lanes != 1)
        snprintf(lanes, sizeof lanes, " x%d", type.lanes);
    struct type_name name;
    snprintf(name.text, sizeof name.text, "%s%s%s", is_swapped(type) ? "byte-swapped " : "", lane,
             lanes);
    return name;
}

static gfy_status check_type(gfy_type type, const char *role)
{
    if (type_bits(type) == 0 || type_bits(type) % 8)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the %s's type has %d bits and %d lanes, but an element must be one or "
                         "more whole bytes%s",
                         role, type.bits, type.lanes, type.lanes ? "" : ". A scalar has 1 lane");
    return GFY_OK;
}

/* ELEMENT_RAW if the type has no conversions. */
static struct element element_of(gfy_type type)
{
    for (int kind = ELEMENT_RAW + 1; kind < ELEMENT_KINDS && type.lanes == 1; kind++)
        if (convertible[kind].code == type.code && convertible[kind].bits == type.bits)
            return (struct element){(uint16_t)kind, is_swapped(type), type.bits / 8U};
    return (struct element){ELEMENT_RAW, 0, type_bits(type) / 8};
}

static struct element_pair swapping_pair(gfy_type dst, gfy_type src)
{
    uint32_t halves = dst.code == TYPE_COMPLEX ? 2 : 1;
    gfy_type word = {GFY_TYPE_UINT, (uint8_t)(dst.bits / halves), 1, 0};
    struct element_pair pair = {.parts = dst.lanes * halves};
    if (word.bits <= 8 || dst.bits % halves)
        return pair;
    pair.dst = pair.src = element_of(word);
    pair.dst.swapped = is_swapped(dst);
    pair.src.swapped = is_swapped(src);
    return pair;
}

gfy_status element_pair_from_types(struct element_pair *pair, gfy_type dst, gfy_type src,
                                   bool convert)
{
    TRY(check_type(dst, "destination"));
    TRY(check_type(src, "source"));
    bool alike = dst.code == src.code && dst.bits == src.bits && dst.lanes == src.lanes;
    if (alike && is_swapped(dst) == is_swapped(src)) {
        struct element raw = {ELEMENT_RAW, 0, type_bits(dst) / 8};
        *pair = (struct element_pair){raw, raw, 1};
        return GFY_OK;
    }
    *pair = alike ? swapping_pair(dst, src)
                  : (struct element_pair){element_of(dst), element_of(src), 1};
    if (pair->dst.kind != ELEMENT_RAW && pair->src.kind != ELEMENT_RAW && convert)
        return GFY_OK;

    struct type_name to = name_of(dst), from = name_of(src);
    if (pair->dst.kind == ELEMENT_RAW || pair->src.kind == ELEMENT_RAW)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the types differ, and there is no conversion from %s to %s", from.text,
                         to.text);
    return error_set(GFY_ERROR_ARGUMENT,
                     "the types differ: the destination is %s and the source is %s. Pass "
                     "GFY_CONVERT to convert",
                     to.text, from.text);
}
