/* On Windows the places of PCI devices are left unknown, which is always safe. */
#include "os/device.h"

int os_pci_numa_node(const char *address)
{
    (void)address;
    return -1;
}

bool os_pci_share_switch(const char *a, const char *b)
{
    (void)a;
    (void)b;
    return false;
}
