/* The ways to print a judgement. Each makes the host's text safe for its own reader. */
#ifndef DOCTOR_REPORT_REPORT_H
#define DOCTOR_REPORT_REPORT_H

#include "doctor/check/judge.h"

#include <stdio.h>

/* For people: the verdicts, the checks, and then the tree. */
void report_text(FILE *file, const struct judgement *judgement);
/* The GPUs and cards beneath their bridges, and the path from each card to each GPU. */
void report_tree(FILE *file, const struct judgement *judgement);
/* Writes nothing if it fails. */
gfy_status report_json(FILE *file, const struct judgement *judgement);
/* A shell script of the fixes. */
void report_plan(FILE *file, const struct judgement *judgement);

/* Writes the words of `text` after `first`, and after `later` on each further line. */
void report_wrapped(FILE *file, const char *first, const char *later, const char *text);

#endif
