/* A recording's index, NAME.csv: a row for each frame in NAME.raw. See docs/capture.md. */
#ifndef CAPTURE_RECORD_INDEX_H
#define CAPTURE_RECORD_INDEX_H

#include "base/error.h"
#include "gpuferry/frame.h"
#include "os/process.h"

/* table.c reads a table of text a row at a time, however an editor or a spreadsheet saved it: in
 * UTF-8 or UTF-16, with any line ending, with quotes, and with commas, semicolons, tabs or bars. */

#define TABLE_MAX_CELLS 256
#define TABLE_MAX_ROW_BYTES 16384
#define TABLE_SEPARATORS ",;\t|"

/* Gives fewer bytes than asked for only at the end. */
typedef gfy_status table_fetch(void *context, uint64_t offset, void *dst, size_t bytes,
                               size_t *done);

struct table {
    table_fetch *fetch;
    void *context;
    uint64_t row; /* the last one read, counted from 1 as a spreadsheet does */
    const char *cells[TABLE_MAX_CELLS];
    size_t cell_count;

    enum {
        TABLE_BYTES,
        TABLE_UTF16_LITTLE,
        TABLE_UTF16_BIG
    } encoding;
    bool after_return;
    uint64_t offset; /* of the end of `block` */
    size_t used, filled;
    uint8_t block[65536];
    char text[TABLE_MAX_ROW_BYTES + 1];
    char cell_text[TABLE_MAX_ROW_BYTES + 1];
};

gfy_status table_begin(struct table *table, table_fetch *fetch, void *context);
/* Reads the next row. Returns GFY_END after the last. */
gfy_status table_read_row(struct table *table);
/* Splits that row into trimmed cells, as often as wanted. Returns false if it is empty, or a
 * comment that begins with #. */
bool table_split(struct table *table, char separator);

/* Reads a whole number of at most 15 digits, which a spreadsheet keeps exactly. Refuses one that
 * was rounded for display, or that reads differently in different countries. */
gfy_status table_read_number(const char *cell, uint64_t *number);

#define TABLE_NUMBER_LIMIT UINT64_C(1000000000000000)

/* index.c */

#define INDEX_ROW_BYTES 1024
#define INDEX_COLUMNS (12 + 3 * GFY_MOST_PLANES + GFY_FRAME_TAGS)

/* By gfy_frame_status and by gfy_clock. Both end with NULL. */
extern const char *const frame_status_names[];
extern const char *const frame_clock_names[];

struct index_paths {
    char data[OS_PATH_BYTES];
    char index[OS_PATH_BYTES];
};

/* A recording's two files. The name may be that of either. */
gfy_status index_name_files(const char *name, struct index_paths *paths);

/* Both write a line, and return its length. */
size_t index_write_header(char row[INDEX_ROW_BYTES]);
size_t index_write_row(char row[INDEX_ROW_BYTES], const gfy_frame *frame, uint64_t offset);

struct index_reader {
    struct table table;
    uint64_t data_bytes;
    char separator;
    size_t places[INDEX_COLUMNS]; /* each column's cell, or SIZE_MAX */
    size_t header_cells;
};

/* Finds the header, for an index of `data_bytes` of frames. */
gfy_status index_begin(struct index_reader *reader, table_fetch *fetch, void *context,
                       uint64_t data_bytes);
/* Reads the next frame, whose bytes lie within the data. Returns GFY_END after the last. */
gfy_status index_read_row(struct index_reader *reader, gfy_frame *frame, uint64_t *offset);

#endif
