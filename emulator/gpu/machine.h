/* The machine that is being played. It does not change after cuInit. */
#ifndef EMULATOR_MACHINE_H
#define EMULATOR_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_GPUS 16
#define MAX_CHANNELS 64
/* Enough that the few blocks which saturate a link do not fill the GPU. */
#define MULTIPROCESSORS 16
#define THREADS_PER_MULTIPROCESSOR 2048
#define MAX_BLOCK_THREADS 1024

/* A key that takes words holds the word's position, and the default is 0. */
enum {
    PEER_WRITES_ARRIVE,
    PEER_WRITES_LOST,
    PEER_WRITES_HANG
};

enum {
    REGISTER_WORKS,
    REGISTER_FAILS_FOR_IO,
    REGISTER_FAILS
};

enum {
    DMA_BUF_WORKS,
    DMA_BUF_MISSING,
    DMA_BUF_LOST
};

enum {
    RDMA_ORDERED,
    RDMA_UNORDERED,
    RDMA_MISSING
};

struct machine {
    uint64_t gpus, memory_bytes, bar1_bytes, channels, queue_entries;
    uint64_t pin_budget_bytes, register_limit_bytes, fail_call;
    uint64_t peer_writes, registration, dma_buf, exports_udmabuf, rdma;
    uint64_t peers_on_pcie, claims_all_peers, lacks_stream_waits, lacks_kernels, has_watchdog;
    uint64_t host_address_differs, reaches_pageable, synchronize_spins;
    uint64_t architecture, refuses_cubins, first_gpu, mapped_files_fault, has_one_context;
    uint64_t is_wddm; /* work is held back until something flushes it */
    bool linked[MAX_GPUS][MAX_GPUS];
};

extern struct machine machine;

/* In a domain of their own, so that no card of the real host is taken for one of the GPUs. */
#define PCI_ADDRESS_FORMAT "EEEE:%02X:00.0"

/* `settings` is GPUFERRY_EMULATED, or NULL. On failure says what is wrong. */
bool machine_read(const char *settings, char *problem, size_t problem_bytes);

static inline bool machine_has_gpu(int gpu)
{
    return gpu >= 0 && (uint64_t)gpu < machine.gpus;
}

static inline bool machine_can_export(void)
{
    return machine.dma_buf != DMA_BUF_MISSING && machine.rdma != RDMA_MISSING;
}

/* False for pageable memory that this machine's driver must never be handed. */
bool machine_reaches_pages(const void *address, size_t bytes);

/* What the driver says, which need not be so. */
bool machine_claims_peers(int gpu, int peer);
/* Opens the path between a pair that the driver claims. If they have none, the process dies. */
void machine_connect(int gpu, int peer);

#endif
