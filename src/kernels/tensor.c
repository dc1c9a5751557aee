/* The kernels that convert. They are a module of their own, which only programs that use them load.
 */
#include "kernels/tensor.h"

#include "kernels/pixels_patch.h"
#include "kernels/tensor_tiles.h"

KERNEL_BLOCK(move_tiles, struct tiles_task)
{
    KERNEL_SHARED uint64_t cells[1 << TILE_BITS];
    run_tiles(&task, cells);
}

KERNEL_HEAVY(convert_pixels, struct pixels_task)
{
    uint8_t *dst = (uint8_t *)kernel_memory(task.dst, task.dst_bytes);
    const uint8_t *src = (const uint8_t *)kernel_memory(task.src, task.src_bytes);
    for (uint32_t patch = kernel_block() * kernel_threads() + kernel_thread(); patch < task.patches;
         patch += kernel_blocks() * kernel_threads())
        convert_patch(&task, dst, src, patch);
}
