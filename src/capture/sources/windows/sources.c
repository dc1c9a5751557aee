/* Windows has no source of its own. */
#include "capture/sources/source.h"

const struct source_kind *const source_kinds[] = {PORTABLE_SOURCES, NULL};
