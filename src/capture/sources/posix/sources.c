/* The sources that Linux has. */
#include "capture/sources/datadev/datadev.h"
#include "capture/sources/v4l2/v4l2.h"

const struct source_kind *const source_kinds[] = {PORTABLE_SOURCES, &v4l2_source, &datadev_source,
                                                  &ucx_source, NULL};
