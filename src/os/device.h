/* PCIe cards: where they are, and the system calls on a card's device node, as a table that an
 * emulated card can replace. */
#ifndef OS_DEVICE_H
#define OS_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum os_device_lock {
    OS_DEVICE_UNLOCKED,
    OS_DEVICE_SHARED,
    OS_DEVICE_EXCLUSIVE
};

/* A result below zero is an errno, negated, but those of `close` and `unmap` mean nothing. No call
 * is cut short by a signal. */
struct os_device_calls {
    /* Returns a descriptor that can be polled. Gives ENOTTY, and opens nothing, unless the path is
     * a character device whose name in the kernel begins with `family`. */
    int (*open)(const char *path, const char *family);
    int (*close)(int descriptor);
    /* An ioctl whose argument is an address, or NULL for 0. */
    long (*control)(int descriptor, unsigned long command, void *argument);
    long (*read)(int descriptor, void *data, size_t bytes);
    long (*write)(int descriptor, const void *data, size_t bytes);
    /* Shared, writable, and left out of child processes. */
    int (*map)(int descriptor, uint64_t offset, size_t bytes, void **address);
    int (*unmap)(void *address, size_t bytes);
    /* An advisory lock, which never waits: EWOULDBLOCK. A failure may lose the one held before. */
    int (*lock)(int descriptor, enum os_device_lock lock);
};

/* The table for newly opened devices: the system's, unless os_device_replace_calls was called. */
const struct os_device_calls *os_device_calls(void);
/* NULL puts the system's back. Devices that are open keep their table. */
void os_device_replace_calls(const struct os_device_calls *calls);

/* Where PCI devices are, by addresses such as "0000:3B:00.0". */

/* The device's NUMA node, or -1 if unknown. */
int os_pci_numa_node(const char *address);
/* Whether both devices are known to be below one PCIe switch. */
bool os_pci_share_switch(const char *a, const char *b);
/* The same for two paths under /sys/devices. Linux only. */
bool pci_paths_share_switch(const char *a, const char *b);

#endif
