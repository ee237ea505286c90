/* SPDX-License-Identifier: GPL-2.0 */
/* What a card supplies to the board, which starts QEMU, serves it, and takes requests. */
#ifndef CARD_BOARD_H
#define CARD_BOARD_H

#include "pci.h"

#define CARD_PORTS	2

/* A request is a line of words on the guest's ttyS2. @run returns false for bad arguments. */
struct request {
	const char *name, *usage;
	int arguments;
	bool (*run)(char **arguments, FILE *answer);
};

struct card {
	const char *name;
	const struct request *requests;		/* ends with an empty entry */

	/* Make the function of a port. Its MAC ends in @index + 1, and the log calls it @index. */
	struct pci_function *(*plug)(unsigned int port, unsigned int index);

	/* Let @command work @skip more times, and then fail @times. False if there is none such. */
	bool (*fail)(const char *command, unsigned int skip, unsigned int times);

	/* Do what is due, and return the time at which to be called again, or NEVER. */
	u64 (*run_timers)(u64 now);
};

extern const struct card connectx_card, broadcom_card;

/* Parse a decimal argument that is less than @limit. */
bool board_number(const char *word, unsigned int limit, unsigned int *number);

/* Parse an argument that is either @yes or @no. */
bool board_choice(const char *word, const char *yes, const char *no, bool *value);

/* The in-tree drivers are loaded, so a fault that they are known to have is no violation. */
extern bool board_control;

#endif
