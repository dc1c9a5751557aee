/* Collects the facts of a host. Each operating system has its own way. */
#ifndef DOCTOR_GATHER_GATHER_H
#define DOCTOR_GATHER_GATHER_H

#include "base/error.h"
#include "doctor/facts.h"

#include <stdio.h>

struct gather_options {
    const char *root;     /* a copied tree to read instead of this host, or NULL */
    const char *snapshot; /* where to copy what is read, or NULL */
    /* Devices to judge as cards, in the kernel's form. */
    const char (*cards)[ADDRESS_BYTES];
    size_t card_count;
    bool probe;
    uint64_t patience_ns; /* how long the CUDA driver may take over one step */
};

/* On success, the caller frees the facts. GFY_ERROR_ARGUMENT blames an option. */
gfy_status gather_facts(const struct gather_options *options, struct facts **facts);

/* Queries the CUDA driver, and writes each answer as it comes, in the form that parse/answers.c
 * describes. A broken driver may hang or crash here, so call it in a process that ends afterwards.
 */
void ask_driver(FILE *answers, bool probe);

/* Room for all that ask_software writes. */
#define SOFTWARE_BYTES 32768

/* Writes what the library would find in this process, in the form that parse/software.c describes,
 * and returns its length. The GPUs of the facts must be known. */
size_t ask_software(const struct facts *facts, char text[SOFTWARE_BYTES]);

/* Loads UCX, and starts nothing in it. On success gives "VERSION CUDA RDMA", as parse/software.c
 * describes it. Each operating system has its own. */
gfy_status ask_ucx(char answer[NAME_BYTES]);

#endif
