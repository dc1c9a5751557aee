/* Reads a table of text a row at a time, however an editor or a spreadsheet saved it: in UTF-8 or
 * UTF-16, with any line ending, with quotes, and with commas, semicolons, tabs or bars. */
#ifndef CAPTURE_RECORD_TABLE_H
#define CAPTURE_RECORD_TABLE_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif
