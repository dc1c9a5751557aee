/* The kernel dialect on the GPU, without the CUDA toolkit. dialect_twin.h explains each word. */
#ifndef KERNELS_DIALECT_GPU_H
#define KERNELS_DIALECT_GPU_H

/* The bound keeps a kernel within the registers of the largest block. */
#define KERNEL(name, task_type)                                                                    \
    extern "C" __attribute__((global, launch_bounds(1024))) void name(task_type task)
#define KERNEL_BLOCK KERNEL
#define KERNEL_FUNCTION static inline __attribute__((device, always_inline))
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

#endif
