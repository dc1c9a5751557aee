/* The emulator's needs on Linux. */
#include "emulator/gpu/system.h"

#include "os/compiler.h"
#include "os/pages.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The request of /dev/udmabuf in Linux 4.20, which RHEL 8's headers lack. */
struct udmabuf_create {
    uint32_t memfd, flags;
    uint64_t offset, size;
};
#define UDMABUF_CREATE _IOW('u', 0x42, struct udmabuf_create)
#define UDMABUF_FLAGS_CLOEXEC 1

const bool system_has_rdma = true;

static pthread_key_t thread_key;
static void (*thread_ended)(void);

static void end_thread(void *value)
{
    (void)value;
    thread_ended();
}

bool system_watch(void (*in_forked_child)(void), void (*at_thread_end)(void))
{
    thread_ended = at_thread_end;
    return pthread_key_create(&thread_key, end_thread) == 0 &&
           pthread_atfork(NULL, NULL, in_forked_child) == 0;
}

void system_watch_thread(void)
{
    pthread_setspecific(thread_key, &thread_key);
}

void system_own_memory(void **start, size_t *bytes)
{
    pthread_attr_t attributes;
    *start = NULL;
    *bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, start, bytes);
    pthread_attr_destroy(&attributes);
}

struct variables {
    uintptr_t known; /* the address of one of them */
    void *start;
    size_t bytes;
};

static int find_variables(struct dl_phdr_info *library, size_t info_bytes, void *argument)
{
    (void)info_bytes;
    struct variables *variables = argument;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        size_t bytes = library->dlpi_phdr[i].p_memsz;
        if (library->dlpi_phdr[i].p_type == PT_TLS &&
            variables->known - (uintptr_t)library->dlpi_tls_data < bytes) {
            variables->start = library->dlpi_tls_data;
            variables->bytes = bytes;
        }
    }
    return variables->start != NULL;
}

void system_own_variables(void **start, size_t *bytes)
{
    static OS_THREAD_LOCAL char known;
    struct variables variables = {.known = (uintptr_t)&known};
    dl_iterate_phdr(find_variables, &variables);
    *start = variables.start;
    *bytes = variables.bytes;
}

static bool maps_allow(FILE *maps, uintptr_t next, uintptr_t end, bool write)
{
    char *line = NULL;
    size_t room = 0;
    while (next < end && getline(&line, &room, maps) > 0) {
        char *rest;
        uintptr_t low = strtoull(line, &rest, 16);
        uintptr_t high = strtoull(rest + 1, &rest, 16);
        if (high <= next)
            continue;
        if (low > next || rest[1] != 'r' || (write && rest[2] != 'w'))
            break;
        next = high;
    }
    free(line);
    return next >= end;
}

bool system_can_access(const void *address, size_t bytes, bool write)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return true;
    bool allowed = maps_allow(maps, (uintptr_t)address, (uintptr_t)address + bytes, write);
    fclose(maps);
    return allowed;
}

intptr_t system_shared_create(size_t bytes)
{
    int shared = memfd_create("gpuferry-emulated", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (shared >= 0 && ftruncate(shared, (off_t)bytes) != 0) {
        close(shared);
        return -1;
    }
    return shared;
}

void system_shared_close(intptr_t shared)
{
    close((int)shared);
}

intptr_t system_shared_to_dma_buf(intptr_t shared, size_t bytes)
{
    struct udmabuf_create request = {
        .memfd = (uint32_t)shared, .flags = UDMABUF_FLAGS_CLOEXEC, .size = bytes};
    int exported = -1;
    int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
    if (device >= 0 && fcntl((int)shared, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        exported = ioctl(device, UDMABUF_CREATE, &request);
    if (device >= 0)
        close(device);
    close((int)shared);
    return exported;
}

bool system_shared_fill(intptr_t shared, const void *pages, size_t bytes)
{
    size_t page_bytes = os_page_bytes();
    for (size_t offset = 0; offset < bytes; offset += page_bytes) {
        const char *page = (const char *)pages + offset;
        bool is_zero = !page[0] && memcmp(page, page + 1, page_bytes - 1) == 0;
        if (!is_zero && pwrite((int)shared, page, page_bytes, (off_t)offset) != (ssize_t)page_bytes)
            return false;
    }
    return true;
}

bool system_shared_map(intptr_t shared, void *pages, size_t bytes)
{
    return mmap(pages, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, (int)shared, 0) ==
           pages;
}

void system_shared_unmap(void *pages, size_t bytes)
{
    /* If this fails, the shared memory only lives until the pages are unmapped. */
    (void)mmap(pages, bytes, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}
