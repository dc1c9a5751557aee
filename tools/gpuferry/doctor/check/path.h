/* The way across the PCIe tree from one device to another. */
#ifndef DOCTOR_CHECK_PATH_H
#define DOCTOR_CHECK_PATH_H

#include "doctor/facts.h"

/* From best to worst. */
enum path_kind {
    PATH_SWITCH,
    PATH_ROOT_COMPLEX,
    PATH_HOST_BRIDGES, /* two of them, on one socket */
    PATH_UNKNOWN,
    PATH_SOCKETS
};

/* A path names each device once, and a bus number allows no more than 256 bridges a side. */
#define MAX_HOPS 514

/* Either device may be NULL. */
enum path_kind path_kind(const struct device *from, const struct device *to);
/* Lists both ends and the bridges between them, in order. Returns 0 if the way is not known. */
size_t path_hops(const struct device *from, const struct device *to,
                 const struct device *hops[MAX_HOPS]);

/* "switch", for programs; and "stays within a PCIe switch", for people. */
const char *path_name(enum path_kind kind);
const char *path_phrase(enum path_kind kind);

#endif
