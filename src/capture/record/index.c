/* Writes and reads the rows of a recording's index. */
#include "capture/record/index.h"

#include "base/number.h"
#include "base/word.h"
#include "capture/format.h"
#include "capture/sources/name.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Titles and notes may stand above the header, but a file without one is not read to its end. */
#define MAX_ROWS_ABOVE_HEADER 100

enum column {
    SEQUENCE,
    OFFSET,
    BYTES,
    STATUS, /* the last that an index must have */
    CLOCK,
    SECONDS,
    NANOSECONDS,
    FORMAT,
    WIDTH,
    HEIGHT,
    PLANE_COUNT,
    PLANES, /* offset, pitch and bytes of each */
    TAGS = PLANES + 3 * GFY_MOST_PLANES,
    SEQUENCE_HIGH = TAGS + GFY_FRAME_TAGS
};

static const char *const column_names[INDEX_COLUMNS] = {
    "sequence",      "offset",        "bytes",         "status",       "clock",
    "seconds",       "nanoseconds",   "format",        "width",        "height",
    "planes",        "plane0_offset", "plane0_pitch",  "plane0_bytes", "plane1_offset",
    "plane1_pitch",  "plane1_bytes",  "plane2_offset", "plane2_pitch", "plane2_bytes",
    "plane3_offset", "plane3_pitch",  "plane3_bytes",  "tag0",         "tag1",
    "tag2",          "tag3",          "sequence_high"};

const char *const frame_status_names[] = {"good", "damaged", "incomplete", "bad_length", NULL};
const char *const frame_clock_names[] = {"monotonic", "realtime", "device", NULL};

gfy_status index_name_files(const char *name, struct index_paths *paths)
{
    size_t length = strlen(name);
    const char *ending = name + length - size_min(length, 4);
    if (word_same(ending, ".raw") || word_same(ending, ".csv"))
        length -= 4;
    if (!length || name[length - 1] == '/')
        return error_set(GFY_ERROR_ARGUMENT, "'%s' is no name for a recording, as runs/first is",
                         name);
    if (length + sizeof ".raw" > OS_PATH_BYTES)
        return error_set(GFY_ERROR_ARGUMENT, "a recording's name of %zu bytes is too long", length);
    snprintf(paths->data, sizeof paths->data, "%.*s.raw", (int)length, name);
    snprintf(paths->index, sizeof paths->index, "%.*s.csv", (int)length, name);
    return GFY_OK;
}

static size_t put(char *row, size_t length, size_t column, const char *text)
{
    char end = column + 1 < INDEX_COLUMNS ? ',' : '\n';
    return length + (size_t)snprintf(row + length, INDEX_ROW_BYTES - length, "%s%c", text, end);
}

size_t index_write_header(char row[INDEX_ROW_BYTES])
{
    size_t length = 0;
    for (size_t column = 0; column < INDEX_COLUMNS; column++)
        length = put(row, length, column, column_names[column]);
    return length;
}

size_t index_write_row(char row[INDEX_ROW_BYTES], const gfy_frame *frame, uint64_t offset)
{
    const gfy_image *image = &frame->image;
    struct format_name format = format_name(image->format);
    const char *words[INDEX_COLUMNS] = {[STATUS] = frame_status_names[frame->status],
                                        [CLOCK] = frame_clock_names[frame->clock],
                                        [FORMAT] = format.text};
    uint64_t values[INDEX_COLUMNS] = {[SEQUENCE] = frame->sequence % TABLE_NUMBER_LIMIT,
                                      [OFFSET] = offset,
                                      [BYTES] = frame->bytes,
                                      [SECONDS] = frame->timestamp_ns / OS_SECOND,
                                      [NANOSECONDS] = frame->timestamp_ns % OS_SECOND,
                                      [WIDTH] = image->width,
                                      [HEIGHT] = image->height,
                                      [PLANE_COUNT] = image->plane_count,
                                      [SEQUENCE_HIGH] = frame->sequence / TABLE_NUMBER_LIMIT};
    for (size_t i = 0; i < image->plane_count; i++) {
        values[PLANES + 3 * i] = image->planes[i].offset;
        values[PLANES + 3 * i + 1] = image->planes[i].pitch;
        values[PLANES + 3 * i + 2] = image->planes[i].bytes;
    }
    for (size_t i = 0; i < GFY_FRAME_TAGS; i++)
        values[TAGS + i] = frame->tags[i];
    size_t length = 0;
    for (size_t column = 0; column < INDEX_COLUMNS; column++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRIu64, values[column]);
        length = put(row, length, column, words[column] ? words[column] : number);
    }
    return length;
}

/* Ignores case, and takes a space or a hyphen for an underscore. */
static bool names_column(const char *cell, size_t column)
{
    char name[16];
    if ((size_t)snprintf(name, sizeof name, "%s", cell) >= sizeof name)
        return false;
    for (char *mark = strpbrk(name, " -"); mark; mark = strpbrk(mark, " -"))
        *mark = '_';
    return word_same(name, column_names[column]);
}

/* Records each column's position in the row just split. Returns a repeated column's name, or
 * NULL. */
static const char *place_columns(struct index_reader *reader)
{
    const struct table *table = &reader->table;
    const char *twice = NULL;
    reader->header_cells = table->cell_count;
    for (size_t column = 0; column < INDEX_COLUMNS; column++) {
        reader->places[column] = SIZE_MAX;
        for (size_t cell = 0; cell < table->cell_count; cell++) {
            if (!names_column(table->cells[cell], column))
                continue;
            if (reader->places[column] != SIZE_MAX)
                twice = column_names[column];
            reader->places[column] = cell;
        }
    }
    return twice;
}

/* Returns GFY_PENDING if the row is not the header. */
static gfy_status try_header(struct index_reader *reader, char separator)
{
    if (!table_split(&reader->table, separator))
        return GFY_PENDING;
    const char *twice = place_columns(reader);
    if (reader->places[OFFSET] == SIZE_MAX || reader->places[BYTES] == SIZE_MAX)
        return GFY_PENDING;
    reader->separator = separator;
    if (twice)
        return error_set(GFY_ERROR_IO, "row %" PRIu64 " names the column %s twice",
                         reader->table.row, twice);
    for (size_t column = 0; column <= STATUS; column++)
        if (reader->places[column] == SIZE_MAX)
            return error_set(GFY_ERROR_IO,
                             "row %" PRIu64 ", the header, lacks the column %s among its first %zu",
                             reader->table.row, column_names[column], reader->header_cells);
    return GFY_OK;
}

gfy_status index_begin(struct index_reader *reader, table_fetch *fetch, void *context,
                       uint64_t data_bytes)
{
    reader->data_bytes = data_bytes;
    TRY(table_begin(&reader->table, fetch, context));
    for (int rows = 0; rows <= MAX_ROWS_ABOVE_HEADER; rows++) {
        gfy_status status = table_read_row(&reader->table);
        if (status == GFY_END)
            break;
        TRY(status);
        for (const char *separator = TABLE_SEPARATORS; *separator; separator++)
            if ((status = try_header(reader, *separator)) != GFY_PENDING)
                return status;
    }
    return error_set(GFY_ERROR_IO,
                     "it has no header that names the columns sequence, offset, bytes and status "
                     "among its first %d. At most %d rows may stand above it",
                     TABLE_MAX_CELLS, MAX_ROWS_ABOVE_HEADER);
}

static uint64_t most_of(size_t column)
{
    if (column == NANOSECONDS)
        return OS_SECOND - 1;
    bool narrow = (column >= WIDTH && column <= PLANE_COUNT) ||
                  (column >= TAGS && column < TAGS + GFY_FRAME_TAGS);
    return narrow ? UINT32_MAX : UINT64_MAX;
}

static gfy_status read_cell(const char *cell, size_t column, uint64_t *value)
{
    if (!*cell)
        return error_set(GFY_ERROR_IO, "it is empty");
    if (column == STATUS || column == CLOCK) {
        struct source_choice choice = {.names = column == STATUS ? frame_status_names
                                                                 : frame_clock_names};
        TRY(source_read_choice(cell, &choice));
        *value = choice.index;
    } else if (column == FORMAT) {
        uint32_t format;
        TRY(format_parse(cell, &format));
        *value = format;
    } else {
        TRY(table_read_number(cell, value));
    }
    if (*value > most_of(column))
        return error_set(GFY_ERROR_IO, "'%s' is more than %" PRIu64, cell, most_of(column));
    return GFY_OK;
}

static gfy_status read_cells(const struct index_reader *reader, uint64_t values[INDEX_COLUMNS])
{
    const struct table *table = &reader->table;
    for (size_t cell = reader->header_cells; cell < table->cell_count; cell++)
        if (*table->cells[cell])
            return error_set(GFY_ERROR_IO, "it has more cells than the header");
    for (size_t column = 0; column < INDEX_COLUMNS; column++) {
        size_t place = reader->places[column];
        if (place == SIZE_MAX)
            continue;
        const char *cell = place < table->cell_count ? table->cells[place] : "";
        if (read_cell(cell, column, &values[column]) != GFY_OK)
            return error_set(GFY_ERROR_IO, "column %s: %s", column_names[column], gfy_last_error());
    }
    return GFY_OK;
}

static gfy_status join(const uint64_t *values, size_t high, uint64_t factor, size_t low,
                       uint64_t *joined)
{
    if (values[high] > (UINT64_MAX - values[low]) / factor)
        return error_set(GFY_ERROR_IO, "column %s: %" PRIu64 " is too large", column_names[high],
                         values[high]);
    *joined = values[high] * factor + values[low];
    return GFY_OK;
}

static gfy_status read_frame(const struct index_reader *reader, gfy_frame *frame, uint64_t *offset)
{
    uint64_t values[INDEX_COLUMNS] = {0};
    TRY(read_cells(reader, values));
    *offset = values[OFFSET];
    if (*offset + values[BYTES] > reader->data_bytes)
        return error_set(GFY_ERROR_IO,
                         "its %" PRIu64 " bytes at offset %" PRIu64 " lie outside the data, which "
                         "has %" PRIu64,
                         values[BYTES], *offset, reader->data_bytes);
    *frame = (gfy_frame){.bytes = (size_t)values[BYTES],
                         .clock = (gfy_clock)values[CLOCK],
                         .status = (gfy_frame_status)values[STATUS],
                         .image = {.format = (uint32_t)values[FORMAT],
                                   .width = (uint32_t)values[WIDTH],
                                   .height = (uint32_t)values[HEIGHT],
                                   .plane_count = (uint32_t)values[PLANE_COUNT]}};
    for (size_t i = 0; i < GFY_MOST_PLANES; i++) {
        const uint64_t *plane = &values[PLANES + 3 * i];
        frame->image.planes[i] = (gfy_plane){(size_t)plane[0], (size_t)plane[1], (size_t)plane[2]};
    }
    for (size_t i = 0; i < GFY_FRAME_TAGS; i++)
        frame->tags[i] = (uint32_t)values[TAGS + i];
    if (reader->places[PLANE_COUNT] == SIZE_MAX)
        format_lay_out(&frame->image, 0);
    TRY(join(values, SEQUENCE_HIGH, TABLE_NUMBER_LIMIT, SEQUENCE, &frame->sequence));
    TRY(join(values, SECONDS, OS_SECOND, NANOSECONDS, &frame->timestamp_ns));
    return format_check(&frame->image);
}

gfy_status index_read_row(struct index_reader *reader, gfy_frame *frame, uint64_t *offset)
{
    do
        TRY(table_read_row(&reader->table));
    while (!table_split(&reader->table, reader->separator));
    if (read_frame(reader, frame, offset) == GFY_OK)
        return GFY_OK;
    return error_set(GFY_ERROR_IO, "row %" PRIu64 ": %s", reader->table.row, gfy_last_error());
}
