/* Windows has no source of its own. */
#include "capture/sources/source.h"

const struct source_kind *const platform_sources[] = {NULL};
