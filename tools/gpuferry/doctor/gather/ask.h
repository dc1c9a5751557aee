/* Puts the doctor's questions to the CUDA driver. */
#ifndef DOCTOR_GATHER_ASK_H
#define DOCTOR_GATHER_ASK_H

#include <stdbool.h>
#include <stdio.h>

/* Writes each answer as it comes, in the form that parse_answers.c describes. A sick driver may
 * hang or crash here, so this is for a process that ends afterwards. */
void ask_driver(FILE *answers, bool probe);

#endif
