/* Which addresses arrays cover, and whether they meet. Python holds a set of ranges as bytes: pairs
 * of a start and an end, in order and apart. */
#include "view.h"

#include "base/number.h"

/* An array with gaps counts as up to this many ranges. Its finer gaps count as part of it. */
#define MAX_RANGES_OF_VIEW 256

struct range {
    uintptr_t start, end;
};

static int compare_starts(const void *a, const void *b)
{
    uintptr_t first = ((const struct range *)a)->start;
    uintptr_t second = ((const struct range *)b)->start;
    return (first > second) - (first < second);
}

static struct range hull_of(const struct view *view)
{
    uintptr_t address = (uintptr_t)view->address;
    return (struct range){address - (size_t)view->below, address + (size_t)view->above};
}

/* Sorts and merges, and returns how many are left. `overlap` is set if any two shared a byte. */
static size_t merge(struct range *ranges, size_t count, bool *overlap)
{
    qsort(ranges, count, sizeof *ranges, compare_starts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && ranges[i].start <= ranges[kept - 1].end) {
            *overlap |= ranges[i].start < ranges[kept - 1].end;
            ranges[kept - 1].end = size_max(ranges[kept - 1].end, ranges[i].end);
        } else {
            ranges[kept++] = ranges[i];
        }
    }
    return kept;
}

static bool meet(const struct range *a, size_t a_count, const struct range *b, size_t b_count)
{
    for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
        if (a[i].end <= b[j].start)
            i++;
        else if (b[j].end <= a[i].start)
            j++;
        else
            return true;
    }
    return false;
}

/* The set, its lowest address, and the one past its highest. */
static PyObject *pack(const struct range *ranges, size_t count)
{
    return Py_BuildValue("y#KK", (const char *)ranges, (Py_ssize_t)(count * sizeof *ranges),
                         (unsigned long long)(count ? ranges[0].start : 0),
                         (unsigned long long)(count ? ranges[count - 1].end : 0));
}

/* Splits the view's hull along its outer axes. Returns the number of ranges. */
static size_t split(const struct view *view, struct range ranges[MAX_RANGES_OF_VIEW])
{
    struct range hull = ranges[0] = hull_of(view);
    size_t reach = hull.end - hull.start;
    if (reach <= (size_t)view->bytes)
        return view->bytes != 0;
    int axes[VIEW_MAX_DIMENSIONS];
    int moving = view_moving_axes(view, axes);
    size_t count = 1;
    for (int i = 0; i < moving && (size_t)view->shape[axes[i]] <= MAX_RANGES_OF_VIEW / count; i++) {
        size_t length = (size_t)view->shape[axes[i]];
        size_t step = view_step(view, axes[i]);
        for (size_t n = count; n < count * length; n++)
            ranges[n].start = ranges[n - count].start + step;
        count *= length;
        reach -= (length - 1) * step;
    }
    for (size_t n = 0; n < count; n++)
        ranges[n].end = ranges[n].start + reach;
    return count;
}

static PyObject *ranges_of_views(PyObject *Py_UNUSED(module), PyObject *sequence)
{
    struct view_list views;
    if (!view_list_convert(sequence, &views))
        return NULL;
    size_t room = 0;
    for (size_t i = 0; i < views.count; i++)
        room += views.items[i]->contiguous ? 1 : MAX_RANGES_OF_VIEW;
    struct range *ranges = PyMem_Malloc(room * sizeof *ranges);
    size_t count = 0;
    for (size_t i = 0; ranges && i < views.count; i++)
        count += split(views.items[i], ranges + count);
    bool overlap = false;
    PyObject *result = ranges ? pack(ranges, merge(ranges, count, &overlap)) : PyErr_NoMemory();
    PyMem_Free(ranges);
    view_list_clear(&views);
    return result;
}

/* `written` has room for two ranges a piece. */
static PyObject *pack_pieces(const gfy_piece *pieces, size_t count, struct range *written)
{
    struct range *read = written + count;
    for (size_t i = 0; i < count; i++) {
        uintptr_t dst = (uintptr_t)pieces[i].dst;
        uintptr_t src = (uintptr_t)pieces[i].src;
        written[i] = (struct range){dst, dst + pieces[i].bytes};
        read[i] = (struct range){src, src + pieces[i].bytes};
    }
    bool overlap = false;
    bool read_twice = false;
    size_t written_count = merge(written, count, &overlap);
    size_t read_count = merge(read, count, &read_twice);
    if (overlap || meet(written, written_count, read, read_count))
        return Py_NewRef(Py_None);
    return Py_BuildValue("NN", pack(written, written_count), pack(read, read_count));
}

static PyObject *ranges_of_pieces(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *pieces;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "y#", &pieces, &bytes))
        return NULL;
    size_t count = (size_t)bytes / sizeof(gfy_piece);
    struct range *ranges = PyMem_Malloc(2 * count * sizeof *ranges);
    PyObject *result = ranges ? pack_pieces((const void *)pieces, count, ranges) : PyErr_NoMemory();
    PyMem_Free(ranges);
    return result;
}

static PyObject *ranges_meet(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *sets[2];
    Py_ssize_t bytes[2];
    if (!PyArg_ParseTuple(arguments, "y#y#", &sets[0], &bytes[0], &sets[1], &bytes[1]))
        return NULL;
    return PyBool_FromLong(meet((const void *)sets[0], (size_t)bytes[0] / sizeof(struct range),
                                (const void *)sets[1], (size_t)bytes[1] / sizeof(struct range)));
}

/* How far the view reaches when addresses are taken modulo `period`. */
static size_t reach_modulo(const struct view *view, size_t period)
{
    size_t reach = (size_t)view->item_bytes;
    for (int i = 0; i < view->dimensions; i++)
        if (view_step(view, i) % period)
            reach += (size_t)(view->shape[i] - 1) * view_step(view, i);
    return reach;
}

/* Whether two views whose hulls overlap are seen to take turns, as columns of one matrix do. */
static bool interleave(const struct view *a, const struct view *b)
{
    for (int i = 0; i < a->dimensions; i++) {
        size_t period = view_step(a, i);
        if (!period)
            continue;
        size_t distance = (hull_of(b).start % period + period - hull_of(a).start % period) % period;
        if (reach_modulo(a, period) <= distance && reach_modulo(b, period) <= period - distance)
            return true;
    }
    return false;
}

struct use {
    struct range hull; /* first, for compare_starts */
    const struct view *view;
    size_t index;
    bool written;
};

static size_t list_uses(struct use *uses, const struct view_list *views, bool written)
{
    size_t count = 0;
    for (size_t i = 0; i < views->count; i++)
        if (views->items[i]->bytes)
            uses[count++] = (struct use){hull_of(views->items[i]), views->items[i], i, written};
    return count;
}

static PyObject *find_clash(struct use *uses, size_t count, bool within_pairs)
{
    qsort(uses, count, sizeof *uses, compare_starts);
    for (const struct use *a = uses; a < uses + count; a++)
        for (const struct use *b = a + 1; b < uses + count && b->hull.start < a->hull.end; b++)
            if ((a->written || b->written) && (within_pairs || a->index != b->index) &&
                !interleave(a->view, b->view) && !interleave(b->view, a->view))
                return Py_BuildValue("nn", (Py_ssize_t)size_min(a->index, b->index),
                                     (Py_ssize_t)size_max(a->index, b->index));
    return Py_NewRef(Py_None);
}

static PyObject *ranges_find_overlap(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    struct view_list dsts;
    struct view_list srcs;
    int within_pairs;
    if (!PyArg_ParseTuple(arguments, "O&O&p", view_list_convert, &dsts, view_list_convert, &srcs,
                          &within_pairs))
        return NULL;
    struct use *uses = PyMem_Malloc((dsts.count + srcs.count) * sizeof *uses);
    size_t count = uses ? list_uses(uses, &dsts, true) : 0;
    count += uses ? list_uses(uses + count, &srcs, false) : 0;
    PyObject *result = uses ? find_clash(uses, count, within_pairs) : PyErr_NoMemory();
    PyMem_Free(uses);
    view_list_clear(&dsts);
    view_list_clear(&srcs);
    return result;
}

int ranges_add(PyObject *module)
{
    static PyMethodDef functions[] = {{"ranges_of", ranges_of_views, METH_O, NULL},
                                      {"ranges_of_pieces", ranges_of_pieces, METH_VARARGS, NULL},
                                      {"ranges_meet", ranges_meet, METH_VARARGS, NULL},
                                      {"find_overlap", ranges_find_overlap, METH_VARARGS, NULL},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
