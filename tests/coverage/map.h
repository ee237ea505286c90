/* SPDX-License-Identifier: GPL-2.0 */
/* What keel_coverage shares with the process that maps its file. */
#ifndef TESTS_COVERAGE_MAP_H
#define TESTS_COVERAGE_MAP_H

#include <linux/types.h>

#define COVERAGE_FILE	"keel_coverage"	/* in debugfs */

/* A call has five bytes, so no two share a slot while the modules lie within 16 MiB. */
#define COVERAGE_GRAIN	4
#define COVERAGE_SLOTS	0x400000
#define COVERAGE_GROUP	64

/* The kernel counts and then marks; a reader clears the mark and then the counts. */
struct coverage_map {
	__u8 counts[COVERAGE_SLOTS];			/* they stop at 255 */
	__u8 marks[COVERAGE_SLOTS / COVERAGE_GROUP];
};

#define COVERAGE_SLOT(address) ((address) / COVERAGE_GRAIN % COVERAGE_SLOTS)

void __sanitizer_cov_trace_pc(void);

#endif
