/* Turns the contents of Linux's files into facts. Pure, and safe on any bytes: what is cut short
 * or malformed is left unknown.
 *
 * A scrubber reduces a file, in place, to what its parser reads, and returns the new length. Every
 * file is scrubbed before it is parsed, so a snapshot holds exactly what was judged. */
#ifndef DOCTOR_PARSE_PARSE_H
#define DOCTOR_PARSE_PARSE_H

#include "doctor/facts.h"
#include "doctor/parse/scan.h"

typedef size_t scrubber(char *contents, size_t length);

/* text.c */

/* Leaves plain lines, with no byte-order mark and no blanks around or between them. */
scrubber mend_text;

/* pci.c */

/* Takes an address as the kernel, lspci or nvidia-smi prints it, and gives the kernel's form. */
bool parse_address(struct slice text, char address[ADDRESS_BYTES]);
bool parse_identifier(struct slice text, size_t digits, unsigned *identifier);
struct reading parse_integer(struct slice text);
unsigned parse_link_speed(struct slice text);
unsigned parse_link_width(struct slice text);
enum iommu_mode parse_iommu_type(struct slice text);
struct bar parse_bar1(struct slice resource);
/* Fills in the root and depth from a device's own folder, and names its parent, if it has one. */
bool parse_place(struct slice folder, struct device *device, char parent[ADDRESS_BYTES]);

/* names.c */

/* The vendor whose products pci.ids is listing. Zeroed is its start. */
struct pci_ids_place {
    bool wanted; /* the host has a device of this vendor */
    unsigned vendor;
    char name[NAME_BYTES];
};

/* Names the devices that a line of pci.ids is about. */
void parse_pci_ids_line(struct slice line, struct pci_ids_place *place, struct facts *facts);
/* Lines of "ADDRESS NAME". */
void parse_device_names(struct slice text, struct facts *facts);

/* config.c */

struct acs parse_acs(struct slice config);
scrubber scrub_config;

/* system.c */

void parse_cpuinfo(struct slice text, struct facts *facts);
enum answer parse_machine_maker(struct slice text);
enum answer parse_several_nodes(struct slice text);
void parse_kernel_release(struct slice text, struct facts *facts);
void parse_distribution(struct slice text, char name[WORD_BYTES]);
struct modules parse_modules(struct slice text);
scrubber scrub_cpuinfo, scrub_kernel_release, scrub_distribution, scrub_modules, scrub_boot_line;

/* drivers.c */

void parse_nvidia_version(struct slice text, struct nvidia_module *module);
void parse_nvidia_options(struct slice text, struct nvidia_module *module);
void parse_gpu_model(struct slice text, char model[NAME_BYTES]);
struct datadev_status parse_datadev(struct slice text);
scrubber scrub_nvidia_version, scrub_nvidia_options, scrub_gpu_information, scrub_datadev;

/* answers.c: what ask.c writes. `answers` must begin zeroed. */

void parse_driver_answers(struct slice text, struct driver_answers *answers);
scrubber scrub_driver_answers;
/* Takes a word, which is unknown unless it is "yes" or "no". */
enum answer scan_answer(struct slice *line);

/* software.c: what ask_software writes. scrub_driver_answers suits it too. */

void parse_software(struct slice text, struct software *software);

#endif
