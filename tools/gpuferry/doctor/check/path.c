/* The way across the PCIe tree from one device to another. */
#include "doctor/check/path.h"

#include <string.h>

static const struct {
    const char *name, *phrase;
} kinds[] = {
    [PATH_SWITCH] = {"switch", "stays within a PCIe switch"},
    [PATH_ROOT_COMPLEX] = {"root-complex", "passes through one root complex"},
    [PATH_HOST_BRIDGES] = {"host-bridges", "passes between two host bridges"},
    [PATH_UNKNOWN] = {"unknown", "cannot be traced"},
    [PATH_SOCKETS] = {"sockets", "crosses between sockets"},
};

static bool both_placed(const struct device *from, const struct device *to)
{
    return from && to && from->placed && to->placed;
}

/* The lowest bridge above both, or NULL if they meet only in the processor. */
static const struct device *find_turn(const struct device *from, const struct device *to)
{
    while (from && to && from != to) {
        if (from->depth > to->depth)
            from = from->parent;
        else
            to = to->parent;
    }
    return from == to ? from : NULL;
}

static bool has_node(const struct device *device)
{
    return device->node.known && device->node.value >= 0;
}

static bool on_two_sockets(const struct device *from, const struct device *to)
{
    if (from->socket.known && to->socket.known)
        return from->socket.value != to->socket.value;
    return has_node(from) && has_node(to) && from->node.value != to->node.value;
}

enum path_kind path_kind(const struct device *from, const struct device *to)
{
    if (!both_placed(from, to))
        return PATH_UNKNOWN;
    const struct device *turn = find_turn(from, to);
    /* The topmost bridge is a root port, which is part of the root complex. */
    if (turn && turn->depth > 0)
        return PATH_SWITCH;
    if (on_two_sockets(from, to))
        return PATH_SOCKETS;
    return strcmp(from->root, to->root) == 0 ? PATH_ROOT_COMPLEX : PATH_HOST_BRIDGES;
}

size_t path_hops(const struct device *from, const struct device *to,
                 const struct device *hops[MAX_HOPS])
{
    if (!both_placed(from, to) || from->depth + to->depth + 2 > MAX_HOPS)
        return 0;
    const struct device *turn = find_turn(from, to);
    size_t count = 0;
    for (; from != turn; from = from->parent)
        hops[count++] = from;
    if (turn)
        hops[count++] = turn;
    count += turn ? to->depth - turn->depth : to->depth + 1;
    for (size_t i = count; to != turn; to = to->parent)
        hops[--i] = to;
    return count;
}

const char *path_name(enum path_kind kind)
{
    return kinds[kind].name;
}

const char *path_phrase(enum path_kind kind)
{
    return kinds[kind].phrase;
}
