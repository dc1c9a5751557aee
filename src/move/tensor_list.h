/* Tensors that are copied as one job, and the form in which each crosses the link.
 *
 * The slots hold the tensors one after another, each packed in its *wire* type and order. The type
 * is the narrower of the two, so the workers narrow an upload and widen a download. The order is
 * that of the host's memory or file, so the GPU permutes. Without a kernel, both are the GPU's.
 */
#ifndef MOVE_TENSOR_LIST_H
#define MOVE_TENSOR_LIST_H

#include "move/layout_box.h"
#include "move/list.h"

struct tensor_item {
    struct layout layout; /* in wire order. A file's view has its position as its address */
    struct element wire;
    size_t start; /* among the list's bytes */
};

/* Set the first four fields, and zero the rest. */
struct tensor_list {
    enum way way; /* staged, or on the host */
    bool by_kernel;
    struct store *store;  /* the file that is one end, or NULL */
    struct store *buffer; /* memory that the job is to keep alive, or NULL */
    struct tensor_item *items;
    size_t count, room;
    size_t bytes; /* on the wire */
    size_t cost;  /* as a job's */
};

gfy_status tensor_list_add(struct tensor_list *list, const struct layout *layout);
void tensor_list_clear(struct tensor_list *list);

/* For a way that is staged: the view on the GPU, and the other. */
static inline struct view *tensor_gpu_view(struct layout *layout, enum way way)
{
    return way == WAY_UP ? &layout->dst : &layout->src;
}

static inline struct view *tensor_host_view(struct layout *layout, enum way way)
{
    return way == WAY_UP || way == WAY_LOAD ? &layout->src : &layout->dst;
}

/* Whether, in the order of the host's view, the GPU's is one box that suits the copy engine. */
bool tensor_suits_dma(const struct layout *layout, enum way way);
/* Whether it does not, or has the wider type. */
bool tensor_wants_kernel(const struct layout *layout, enum way way);

#endif
