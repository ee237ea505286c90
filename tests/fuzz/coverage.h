/* SPDX-License-Identifier: GPL-2.0 */
/* The blocks of Keel that have run. Without keel_coverage, none are known. */
#ifndef FUZZ_COVERAGE_H
#define FUZZ_COVERAGE_H

#include "lib/check.h"

void start_coverage(void);

/* Whether, since the last call, a block ran for the first time or a new number of times. */
bool coverage_grew(void);

/* Writes a line for each: its module, and its offset in .text. Returns how many there are. */
u32 write_blocks(FILE *file);

#endif
