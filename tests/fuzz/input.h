/* SPDX-License-Identifier: GPL-2.0 */
/* An input is a list of steps. As text, each is "ACTION" or "ACTION:CHOICES", in hex. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "target.h"

#define MAX_STEPS	24
#define INPUT_TEXT	(MAX_STEPS * (2 * CHOICES + 32))

struct step {
	const struct action *action;
	size_t used;			/* of the choices, when it last ran */
	u8 choices[CHOICES];
};

struct input {
	size_t count;
	struct step steps[MAX_STEPS];
};

void parse_input(const struct target *target, const char *text, struct input *input);

/* Fills all of @text, with spaces at the end. */
void format_input(const struct input *input, char text[INPUT_TEXT]);

/* It may take steps from @other. */
void mutate(const struct target *target, struct input *input, const struct input *other);

#endif
