/* The parts of gathering on Linux. */
#ifndef DOCTOR_GATHER_POSIX_GATHERING_H
#define DOCTOR_GATHER_POSIX_GATHERING_H

#include "doctor/gather/gather.h"
#include "doctor/gather/posix/tree.h"

/* Lists the devices, with their identity and place. */
gfy_status gather_device_list(struct tree *tree, struct facts *facts);
/* Picks out the GPUs and cards. */
gfy_status gather_roles(const struct gather_options *options, struct facts *facts);
/* Reads the rest: for the GPUs, the cards and the bridges above them, or for every device. */
void gather_device_details(struct tree *tree, bool every_device, struct facts *facts);

/* Names the devices from the system's pci.ids, or from what a snapshot has kept of it. */
void gather_device_names(struct tree *tree, struct facts *facts);

/* Asks the CUDA driver in a child process, which may hang or crash without harm to this one.
 * The caller frees the answers, which end with the cause if the child did not finish. */
gfy_status gather_answers(const struct gather_options *options, char **answers, size_t *length);

#endif
