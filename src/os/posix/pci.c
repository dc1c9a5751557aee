/* PCI devices in sysfs. */
#include "os/device.h"

#include "os/posix/cgroup.h"
#include "os/process.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void path_of(char path[OS_PATH_BYTES], const char *address, const char *file)
{
    snprintf(path, OS_PATH_BYTES, "/sys/bus/pci/devices/%s/%s", address, file);
    for (char *letter = path; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
}

int os_pci_numa_node(const char *address)
{
    char path[OS_PATH_BYTES];
    char text[32];
    path_of(path, address, "numa_node");
    return sysfs_read_line(path, text, sizeof text) ? (int)strtol(text, NULL, 10) : -1;
}

/* Finds the prefix of a sysfs path that names the device's switch. Only PCI addresses have a
 * dot. */
static bool find_switch(const char *device_path, size_t *length)
{
    const char *ends[4] = {0}; /* of the last names in the path, the device's own first */
    for (const char *dot = device_path; (dot = strchr(dot, '.')); dot++) {
        memmove(ends + 1, ends, sizeof ends - sizeof *ends);
        ends[0] = dot + strcspn(dot, "/");
    }
    /* The device, a downstream port, the switch's upstream port, and a port above that. */
    *length = ends[3] ? (size_t)(ends[2] - device_path) : 0;
    return ends[3];
}

bool pci_paths_share_switch(const char *a, const char *b)
{
    size_t a_length;
    size_t b_length;
    return find_switch(a, &a_length) && find_switch(b, &b_length) && a_length == b_length &&
           memcmp(a, b, a_length) == 0;
}

bool os_pci_share_switch(const char *a, const char *b)
{
    char link[OS_PATH_BYTES];
    char a_path[OS_PATH_BYTES];
    char b_path[OS_PATH_BYTES];
    path_of(link, a, "");
    if (!realpath(link, a_path))
        return false;
    path_of(link, b, "");
    return realpath(link, b_path) && pci_paths_share_switch(a_path, b_path);
}
