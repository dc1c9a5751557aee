/* The kernels that convert. They are a module of their own, which only programs that use them load.
 */
#include "kernels/tensor.h"

#include "kernels/tensor_tiles.h"

KERNEL_BLOCK(move_tiles, struct tiles_task)
{
    KERNEL_SHARED uint64_t cells[1 << TILE_BITS];
    run_tiles(&task, cells);
}
