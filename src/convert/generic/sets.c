/* For processors that have no vector loops here. */
#include "convert/loops.h"

const struct loops *const *usable_loops(void)
{
    static const struct loops *const sets[] = {&portable_loops};
    return sets;
}
