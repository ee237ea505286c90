/* SPDX-License-Identifier: GPL-2.0 */
/* The process that is a card: it starts QEMU, serves it, and takes requests from the guest. */
#ifndef CARD_BOARD_H
#define CARD_BOARD_H

#include "pci.h"

#define BOARD_FUNCTIONS	2

/* A request is a line of words on the guest's ttyS2. @run returns false for bad arguments. */
struct request {
	const char *name, *usage;
	int arguments;
	bool (*run)(char **arguments, FILE *answer);
};

struct board {
	struct pci_function *functions[BOARD_FUNCTIONS];
	const struct request *requests;		/* ends with an empty entry */

	/* Do what is due, and return the time at which to be called again, or NEVER. */
	u64 (*run_timers)(u64 now);
};

/* Parse a decimal argument that is less than @limit. */
bool board_number(const char *word, unsigned int limit, unsigned int *number);

int board_main(const struct board *board, int argc, char **argv);

#endif
