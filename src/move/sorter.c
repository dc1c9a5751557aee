/* Lists, and the sorting of pieces into them. */
#include "move/sorter.h"

#include <stdlib.h>

/* A single saves a list's bookkeeping, but the link idles between two jobs, and each takes room in
 * the driver's queue. It idles for longer if they are staged, and longer still for a disk. */
#define FEW_PIECES 4
#define MIN_SINGLE_BYTES (8 * MIB)
#define MIN_STAGED_SINGLE_BYTES (128 * MIB)
#define MIN_FILE_SINGLE_BYTES (32 * MIB)
#define MAX_SINGLES 32
#define FIRST_ROOM 64

bool sorter_is_long(const struct sorter *sorter)
{
    return sorter->count > FEW_PIECES;
}

bool sorter_wants_single(const struct sorter *sorter, size_t bytes, bool staged)
{
    if (sorter->singles.count >= MAX_SINGLES)
        return false;
    if (sorter->in_order)
        return sorter->count == 1;
    if (sorter->of_file)
        return sorter->count == 1 || (!sorter_is_long(sorter) && bytes >= MIN_FILE_SINGLE_BYTES);
    return !sorter_is_long(sorter) ||
           bytes >= (staged ? MIN_STAGED_SINGLE_BYTES : MIN_SINGLE_BYTES);
}

gfy_status sorter_list_for(struct sorter *sorter, struct sorter_group key, struct list **list)
{
    struct sorter_group *group = sorter->in_order ? sorter->last : sorter->groups;
    while (group && (group->runner != key.runner || group->sender != key.sender ||
                     group->over_peer_link != key.over_peer_link || group->large != key.large))
        group = group->next;
    if (!group) {
        group = malloc(sizeof *group);
        if (!group)
            return error_no_memory("a batch");
        *group = key;
        struct sorter_group **link = sorter->last ? &sorter->last->next : &sorter->groups;
        group->next = *link;
        *link = group;
        sorter->last = sorter->in_order ? group : NULL;
    }
    *list = &group->list;
    return GFY_OK;
}

void sorter_clear(struct sorter *sorter)
{
    for (struct sorter_group *group; (group = sorter->groups);) {
        sorter->groups = group->next;
        list_clear(&group->list);
        free(group);
    }
    sorter->last = NULL;
    list_clear(&sorter->singles);
}

gfy_status list_reserve(struct list *list, size_t room)
{
    struct list_item *items = realloc(list->items, room * sizeof *items);
    if (!items)
        return error_no_memory("a batch");
    list->items = items;
    list->room = room;
    return GFY_OK;
}

gfy_status list_add(struct list *list, struct list_item item)
{
    if (list->bytes > PTRDIFF_MAX || item.bytes > PTRDIFF_MAX - list->bytes)
        return error_set(GFY_ERROR_ARGUMENT,
                         "the sum of the pieces' bytes overflows. Is the size right?");
    if (list->count == list->room)
        TRY(list_reserve(list, size_max(2 * list->room, FIRST_ROOM)));
    list_put(list, item);
    return GFY_OK;
}

void list_clear(struct list *list)
{
    free(list->items);
    *list = (struct list){0};
}
