/* Where PCI devices are, by addresses such as "0000:3B:00.0". */
#ifndef OS_PCI_H
#define OS_PCI_H

#include <stdbool.h>

/* The device's NUMA node, or -1 if unknown. */
int os_pci_numa_node(const char *address);
/* Whether both devices are known to be below one PCIe switch. */
bool os_pci_share_switch(const char *a, const char *b);
/* The same for two paths under /sys/devices. Linux only. */
bool pci_paths_share_switch(const char *a, const char *b);

#endif
