#include "file/aliases.h"

#include "base/number.h"
#include "os/pages.h"

#include <stdlib.h>

/* More spans than this are first tested as one range, which may have other mappings in its gaps. */
#define MAX_TESTED_SPANS 64

/* The bytes of the file that a span's memory shows. */
struct alias {
    uint64_t low, high;
};

struct search {
    const struct alias_check *check;
    struct os_file_mapping *mappings; /* in ascending order */
    size_t mapping_count;
    struct alias *aliases; /* but for those of spans that are moved onto themselves */
    size_t alias_count;
    uint64_t mapped_end; /* of all aliases */
    bool no_memory;
};

/* Only a file that lives in memory can be pinned, and such a file has no direct I/O. */
void aliases_note(struct alias_check *check, const struct operand *memory, struct file_span span)
{
    enum reach reach = operand_reach(memory);
    if (reach == REACH_GPU || (reach == REACH_BOTH && os_file_direct_alignment(check->file->os)))
        return;
    check->start = check->end ? size_min(check->start, span.start) : span.start;
    check->end = size_max(check->end, span.end);
}

static bool may_have_aliases(const struct alias_check *check)
{
    os_file *os = check->file->os;
    if (check->count > MAX_TESTED_SPANS)
        return os_file_may_be_mapped(os, check->start, check->end, !check->writing);
    for (size_t i = 0; i < check->count; i++) {
        struct file_span span = check->span_at(check->request, i);
        if (span.bytes && span.start >= check->start && span.end <= check->end &&
            os_file_may_be_mapped(os, span.start, span.end, !check->writing))
            return true;
    }
    return false;
}

/* Doubles an array whenever its count is a power of two. Gives NULL if that fails. */
static void *make_room(struct search *search, void *array, size_t count, size_t item_bytes)
{
    void *grown = count & (count - 1) ? array : realloc(array, size_max(2 * count, 1) * item_bytes);
    search->no_memory |= !grown;
    return grown;
}

/* Reading into a private mapping leaves the file as it is. */
static void add_mapping(void *context, struct os_file_mapping mapping)
{
    struct search *search = context;
    if (!search->check->writing && !mapping.shared)
        return;
    struct os_file_mapping *grown =
        make_room(search, search->mappings, search->mapping_count, sizeof *grown);
    if (grown) {
        search->mappings = grown;
        grown[search->mapping_count++] = mapping;
    }
}

static void add_alias(struct search *search, struct file_span span, struct os_file_mapping mapping)
{
    struct alias alias = {0, UINT64_MAX};
    if (mapping.offset != OS_OFFSET_UNKNOWN) {
        uint64_t shift = mapping.offset - mapping.start;
        alias.low = size_max(span.start, mapping.start) + shift;
        alias.high = size_min(span.end, mapping.end) + shift;
        search->mapped_end = size_max(search->mapped_end, alias.high);
        if (span.verbatim && span.start + shift == span.offset)
            return;
    }
    struct alias *grown = make_room(search, search->aliases, search->alias_count, sizeof *grown);
    if (grown) {
        search->aliases = grown;
        grown[search->alias_count++] = alias;
    }
}

static void add_aliases(struct search *search, struct file_span span)
{
    size_t first = 0;
    for (size_t last = search->mapping_count; first < last;) {
        size_t middle = first + (last - first) / 2;
        if (search->mappings[middle].end <= span.start)
            first = middle + 1;
        else
            last = middle;
    }
    for (size_t i = first; i < search->mapping_count && search->mappings[i].start < span.end; i++)
        add_alias(search, span, search->mappings[i]);
}

/* Ranges that overlap compare as equal. */
static int compare_ranges(const void *first, const void *second)
{
    const struct alias *a = first;
    const struct alias *b = second;
    return (a->low >= b->high) - (a->high <= b->low);
}

static int compare_starts(const void *first, const void *second)
{
    const struct alias *a = first;
    const struct alias *b = second;
    return (a->low > b->low) - (a->low < b->low);
}

static void merge_aliases(struct search *search)
{
    struct alias *aliases = search->aliases;
    qsort(aliases, search->alias_count, sizeof *aliases, compare_starts);
    size_t last = 0;
    for (size_t i = 1; i < search->alias_count; i++) {
        if (aliases[i].low <= aliases[last].high)
            aliases[last].high = size_max(aliases[last].high, aliases[i].high);
        else
            aliases[++last] = aliases[i];
    }
    search->alias_count = last + 1;
}

static bool moves_an_alias(struct search *search)
{
    const struct alias_check *check = search->check;
    if (!search->alias_count)
        return false;
    merge_aliases(search);
    for (size_t i = 0; i < check->count; i++) {
        struct file_span span = check->span_at(check->request, i);
        struct alias moved = {span.offset, span.offset + span.bytes};
        if (span.bytes &&
            bsearch(&moved, search->aliases, search->alias_count, sizeof moved, compare_ranges))
            return true;
    }
    return false;
}

/* Once a write had extended the file again, such memory would read as zeros, with no error. */
static bool maps_past_the_end(const struct search *search)
{
    uint64_t size;
    return search->check->writing && search->mapped_end &&
           !os_file_size(search->check->file->os, &size) &&
           search->mapped_end > size_round_up(size, os_page_bytes());
}

static gfy_status judge(struct search *search)
{
    const char *cause;
    if (search->no_memory)
        return error_no_memory("a transfer");
    if (maps_past_the_end(search))
        cause = "the source maps this same file, which has since been truncated";
    else if (!moves_an_alias(search))
        return GFY_OK;
    else if (search->check->writing)
        cause = "the source maps bytes of this same file that the call would overwrite. Write "
                "another file and rename it, or copy the source first";
    else
        cause = "the destination maps bytes of this same file that the call has to read";
    file_fail(search->check->file, search->check->writing ? "write" : "read", cause);
    return GFY_ERROR_ARGUMENT;
}

gfy_status aliases_refuse(const struct alias_check *check)
{
    if (!check->end || !may_have_aliases(check))
        return GFY_OK;
    struct search search = {.check = check};
    os_file_visit_mappings(check->file->os, check->start, check->end, add_mapping, &search);
    for (size_t i = 0; i < check->count && search.mapping_count; i++) {
        struct file_span span = check->span_at(check->request, i);
        if (span.bytes)
            add_aliases(&search, span);
    }
    gfy_status status = judge(&search);
    free(search.mappings);
    free(search.aliases);
    return status;
}
