/* The fuzz target for source names and indexes. */
#include "capture/fuzz.h"

#include "base/number.h"
#include "capture/format.h"
#include "capture/sources/name.h"

#include <stdlib.h>
#include <string.h>

#define DATA_BYTES 1000000

static void require(bool promise)
{
    if (!promise)
        abort();
}

gfy_status fuzz_fetch(void *context, uint64_t offset, void *dst, size_t bytes, size_t *done)
{
    const struct fuzz_text *text = context;
    *done = size_min(bytes, text->length - (size_t)offset);
    if (*done)
        memcpy(dst, (const char *)text->bytes + offset, *done);
    return GFY_OK;
}

static void read_value_in_every_way(const char *value)
{
    uint64_t count;
    size_t bytes;
    uint32_t side;
    uint32_t format;
    uint32_t again;
    struct source_rate rate;
    require(source_read_count(value, &count) != GFY_OK || count);
    require(source_read_bytes(value, &bytes) != GFY_OK || bytes);
    require(source_read_side(value, &side) != GFY_OK || (side && side <= FORMAT_LONGEST_SIDE));
    require(source_read_rate(value, &rate) != GFY_OK || rate.seconds);
    if (source_read_format(value, &format) == GFY_OK)
        require(format_parse(format_name(format).text, &again) == GFY_OK && again == format);
}

static void try_as_name(const uint8_t *bytes, size_t length)
{
    static struct source_name name;
    char *text = calloc(length + 1, 1);
    require(text);
    if (length)
        memcpy(text, bytes, length);
    if (source_name_parse(text, &name) == GFY_OK) {
        uint32_t width;
        const struct source_rule rules[] = {{"width", source_read_side, &width}, {0}};
        source_name_read(&name, rules);
        require(*name.kind);
        for (size_t i = 0; i < name.option_count; i++)
            read_value_in_every_way(name.options[i].value);
    }
    free(text);
}

/* Whatever is read can be written, and then reads and writes the same again. */
static void write_and_read_back(const gfy_frame *frame, uint64_t offset)
{
    static struct index_reader reader;
    char index[2 * INDEX_ROW_BYTES];
    char row[INDEX_ROW_BYTES];
    size_t header_bytes = index_write_header(index);
    struct fuzz_text text = {index, header_bytes};
    text.length += index_write_row(index + header_bytes, frame, offset);
    gfy_frame again;
    require(index_begin(&reader, fuzz_fetch, &text, DATA_BYTES) == GFY_OK);
    require(index_read_row(&reader, &again, &offset) == GFY_OK);
    index_write_row(row, &again, offset);
    require(strcmp(row, index + header_bytes) == 0);
}

static void try_as_index(const uint8_t *bytes, size_t length)
{
    static struct index_reader reader;
    struct fuzz_text text = {bytes, length};
    gfy_frame frame;
    uint64_t offset;
    if (index_begin(&reader, fuzz_fetch, &text, DATA_BYTES) != GFY_OK)
        return;
    gfy_status status;
    while ((status = index_read_row(&reader, &frame, &offset)) == GFY_OK) {
        require(offset <= DATA_BYTES && frame.bytes <= DATA_BYTES - offset);
        write_and_read_back(&frame, offset);
    }
    require(status == GFY_END || strncmp(gfy_last_error(), "row ", 4) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    try_as_name(bytes, length);
    try_as_index(bytes, length);
    return 0;
}
