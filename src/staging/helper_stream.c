/* Lends out a context's helper streams. */
#include "staging/helper_stream.h"

#include "cuda/green.h"

#include <stdlib.h>

static void destroy(struct helper_stream *helper, const struct cuda_driver *cuda)
{
    for (size_t i = 0; cuda && i < HELPER_EVENTS && helper->events[i]; i++)
        cuda->cuEventDestroy(helper->events[i]);
    if (cuda && helper->stream)
        cuda->cuStreamDestroy(helper->stream);
    free(helper);
}

static gfy_status create_handles(struct helper_stream *helper, const struct cuda_driver *cuda)
{
    TRY(green_create_lasting_stream(cuda, &helper->stream));
    TRY(CUDA_CALL(cuda, cuStreamGetId, helper->stream, &helper->stream_id));
    for (size_t i = 0; i < HELPER_EVENTS; i++)
        TRY(CUDA_CALL(cuda, cuEventCreate, &helper->events[i], CU_EVENT_DISABLE_TIMING));
    return GFY_OK;
}

static gfy_status add_helper(struct helper_streams *helpers, const struct cuda_driver *cuda,
                             struct helper_stream **added)
{
    struct helper_stream *helper = calloc(1, sizeof *helper);
    if (!helper)
        return error_no_memory("a stream");
    gfy_status status = create_handles(helper, cuda);
    if (status != GFY_OK) {
        destroy(helper, cuda);
        return status;
    }
    helper->next = helpers->first;
    helpers->first = *added = helper;
    return GFY_OK;
}

static struct helper_stream *find_free(struct helper_streams *helpers,
                                       const struct cuda_driver *cuda,
                                       const struct stream_state *owner)
{
    for (struct helper_stream *helper = helpers->first; helper; helper = helper->next)
        if (!helper->held && helper->owner == owner)
            return helper;
    for (struct helper_stream *helper = helpers->first; helper; helper = helper->next)
        if (!helper->held && cuda->cuStreamQuery(helper->stream) == CUDA_SUCCESS)
            return helper;
    return NULL;
}

gfy_status helper_streams_obtain(struct helper_streams *helpers, const struct cuda_driver *cuda,
                                 const struct stream_state *owner, struct helper_stream **obtained)
{
    os_mutex_lock(&helpers->lock);
    struct helper_stream *helper = find_free(helpers, cuda, owner);
    gfy_status status = helper ? GFY_OK : add_helper(helpers, cuda, &helper);
    if (status == GFY_OK) {
        helper->owner = owner;
        helper->held = true;
        *obtained = helper;
    }
    os_mutex_unlock(&helpers->lock);
    return status;
}

void helper_stream_release(struct helper_stream *helper)
{
    helper->held = false;
}

void helper_streams_destroy(struct helper_streams *helpers, const struct cuda_driver *cuda)
{
    for (struct helper_stream *helper = helpers->first, *next; helper; helper = next) {
        next = helper->next;
        destroy(helper, cuda);
    }
}
