/* The kernel dialect on the GPU, without the CUDA toolkit. dialect_twin.h explains each word. */
#ifndef KERNELS_DIALECT_GPU_H
#define KERNELS_DIALECT_GPU_H

/* The bound keeps a kernel within the registers of the largest block. */
#define KERNEL(name, task_type)                                                                    \
    extern "C" __attribute__((global, launch_bounds(1024))) void name(task_type task)
#define KERNEL_BLOCK KERNEL
#define KERNEL_HEAVY(name, task_type)                                                              \
    extern "C" __attribute__((global, launch_bounds(128, 5))) void name(task_type task)
#define KERNEL_SHARED __attribute__((shared))
#define KERNEL_UNROLL _Pragma("unroll")

KERNEL_FUNCTION uint32_t kernel_block(void)
{
    return __nvvm_read_ptx_sreg_ctaid_x();
}

KERNEL_FUNCTION uint32_t kernel_blocks(void)
{
    return __nvvm_read_ptx_sreg_nctaid_x();
}

KERNEL_FUNCTION uint32_t kernel_thread(void)
{
    return __nvvm_read_ptx_sreg_tid_x();
}

KERNEL_FUNCTION uint32_t kernel_threads(void)
{
    return __nvvm_read_ptx_sreg_ntid_x();
}

KERNEL_FUNCTION void *kernel_memory(uint64_t address, uint64_t)
{
    return (void *)(__attribute__((address_space(1))) void *)address;
}

KERNEL_FUNCTION void kernel_pause(void)
{
}

KERNEL_FUNCTION void kernel_trap(void)
{
    asm volatile("trap;");
}

KERNEL_FUNCTION uint64_t kernel_clock_ns(void)
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Not __syncthreads: clang 14 moves loads of a shared variable across that. */
KERNEL_FUNCTION void kernel_barrier(void)
{
    asm volatile("bar.sync 0;" ::: "memory");
}

KERNEL_FUNCTION void kernel_fence(void)
{
    asm volatile("membar.sys;" ::: "memory");
}

KERNEL_FUNCTION void kernel_fence_on_gpu(void)
{
    asm volatile("membar.gl;" ::: "memory");
}

KERNEL_FUNCTION uint32_t kernel_load_flag(uint32_t *flag)
{
    return *(volatile uint32_t *)flag;
}

KERNEL_FUNCTION void kernel_store_flag(uint32_t *flag, uint32_t value)
{
    *(volatile uint32_t *)flag = value;
}

KERNEL_FUNCTION uint32_t kernel_add(uint32_t *word, uint32_t amount)
{
    return __nvvm_atom_add_gen_i((int *)word, (int)amount);
}

KERNEL_FUNCTION uint32_t kernel_exchange(uint32_t *word, uint32_t value)
{
    return __nvvm_atom_xchg_gen_i((int *)word, (int)value);
}

KERNEL_FUNCTION kernel_vector kernel_load_fresh(const kernel_vector *address)
{
    kernel_vector value;
    asm volatile("ld.volatile.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(address)
                 : "memory");
    return value;
}

/* Predicated by hand, since a branch round each access would keep a thread's loads from
 * overlapping.
 */
#define KERNEL_IF(instruction) "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p " instruction "; }"
#define KERNEL_LOAD_IF(type)                                                                       \
    asm volatile(KERNEL_IF("ld.global." type " %0, [%1]") : "+l"(value) : "l"(address), "r"(wanted))
#define KERNEL_STORE_IF(type)                                                                      \
    asm volatile(KERNEL_IF("st.global." type " [%1], %0")::"l"(value), "l"(address), "r"(wanted))

KERNEL_FUNCTION uint64_t kernel_load_if(uint32_t wanted, uint64_t address, uint32_t bytes)
{
    uint64_t value = 0;
    if (bytes == 1)
        KERNEL_LOAD_IF("u8");
    else if (bytes == 2)
        KERNEL_LOAD_IF("u16");
    else if (bytes == 4)
        KERNEL_LOAD_IF("u32");
    else
        KERNEL_LOAD_IF("u64");
    return value;
}

KERNEL_FUNCTION void kernel_store_if(uint32_t wanted, uint64_t address, uint32_t bytes,
                                     uint64_t value)
{
    if (bytes == 1)
        KERNEL_STORE_IF("u8");
    else if (bytes == 2)
        KERNEL_STORE_IF("u16");
    else if (bytes == 4)
        KERNEL_STORE_IF("u32");
    else
        KERNEL_STORE_IF("u64");
}

KERNEL_FUNCTION float kernel_half_to_float(uint16_t half)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

KERNEL_FUNCTION uint16_t kernel_float_to_half(float value)
{
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

#endif
