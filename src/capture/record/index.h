/* A recording's index, NAME.csv: a row for each frame in NAME.raw. See docs/capture.md. */
#ifndef CAPTURE_RECORD_INDEX_H
#define CAPTURE_RECORD_INDEX_H

#include "capture/record/table.h"
#include "gpuferry/frame.h"
#include "os/process.h"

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
