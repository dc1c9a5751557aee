/* Lends out a context's side streams. */
#include "staging/helper_stream.h"

#include "cuda/green.h"

#include <stdlib.h>

static void destroy(struct side *side, const struct cuda_driver *cuda)
{
    for (size_t i = 0; cuda && i < SIDE_EVENTS && side->events[i]; i++)
        cuda->cuEventDestroy(side->events[i]);
    if (cuda && side->stream)
        cuda->cuStreamDestroy(side->stream);
    free(side);
}

static gfy_status create_handles(struct side *side, const struct cuda_driver *cuda)
{
    TRY(green_create_lasting_stream(cuda, &side->stream));
    TRY(CUDA_CALL(cuda, cuStreamGetId, side->stream, &side->stream_id));
    for (size_t i = 0; i < SIDE_EVENTS; i++)
        TRY(CUDA_CALL(cuda, cuEventCreate, &side->events[i], CU_EVENT_DISABLE_TIMING));
    return GFY_OK;
}

static gfy_status add_side(struct sides *sides, const struct cuda_driver *cuda, struct side **added)
{
    struct side *side = calloc(1, sizeof *side);
    if (!side)
        return error_no_memory("a stream");
    gfy_status status = create_handles(side, cuda);
    if (status != GFY_OK) {
        destroy(side, cuda);
        return status;
    }
    side->next = sides->first;
    sides->first = *added = side;
    return GFY_OK;
}

static struct side *find_free(struct sides *sides, const struct cuda_driver *cuda,
                              const struct track *owner)
{
    for (struct side *side = sides->first; side; side = side->next)
        if (!side->held && side->owner == owner)
            return side;
    for (struct side *side = sides->first; side; side = side->next)
        if (!side->held && cuda->cuStreamQuery(side->stream) == CUDA_SUCCESS)
            return side;
    return NULL;
}

gfy_status sides_obtain(struct sides *sides, const struct cuda_driver *cuda,
                        const struct track *owner, struct side **obtained)
{
    os_mutex_lock(&sides->lock);
    struct side *side = find_free(sides, cuda, owner);
    gfy_status status = side ? GFY_OK : add_side(sides, cuda, &side);
    if (status == GFY_OK) {
        side->owner = owner;
        side->held = true;
        *obtained = side;
    }
    os_mutex_unlock(&sides->lock);
    return status;
}

void side_release(struct side *side)
{
    side->held = false;
}

void sides_destroy(struct sides *sides, const struct cuda_driver *cuda)
{
    for (struct side *side = sides->first, *next; side; side = next) {
        next = side->next;
        destroy(side, cuda);
    }
}
