// SPDX-License-Identifier: GPL-2.0
#include "input.h"

static const struct action *find_action(const struct target *target, const char *name)
{
	for (const struct action *action = target->actions; action->name; action++)
		if (!strcmp(action->name, name))
			return action;
	fail("the target %s has no action '%s'", target->name, name);
}

void parse_input(const struct target *target, const char *text, struct input *input)
{
	char *rest = strdupa(text), *word;

	*input = (struct input){};
	while ((word = strsep(&rest, "\n "))) {
		struct step *step = &input->steps[input->count];

		if (!*word)
			continue;
		if (input->count++ == MAX_STEPS)
			fail("an input has at most %d steps", MAX_STEPS);
		step->action = find_action(target, strsep(&word, ":"));
		for (size_t i = 0; word && 2 * i < strlen(word); i++)
			if (i == CHOICES || sscanf(word + 2 * i, "%2hhx", &step->choices[i]) != 1)
				fail("'%s' is not up to %d bytes in hex", word, CHOICES);
	}
}

void format_input(const struct input *input, char text[INPUT_TEXT])
{
	static const char digits[] = "0123456789abcdef";

	memset(text, ' ', INPUT_TEXT);
	for (const struct step *step = input->steps; step < input->steps + input->count; step++) {
		size_t length = CHOICES;

		while (length && !step->choices[length - 1])
			length--;
		text = stpcpy(text, step->action->name);
		*text++ = ':';
		for (size_t i = 0; i < length; i++) {
			*text++ = digits[step->choices[i] >> 4];
			*text++ = digits[step->choices[i] & 15];
		}
		*text++ = '\n';
	}
}

struct mutation {
	const struct target *target;
	const struct input *other;
	struct input *input;
	struct step *step;		/* one of the input's */
};

/* Goes after the chosen step. In a full input it pushes the last one out. */
static void insert(const struct mutation *m, struct step step)
{
	struct step *last = &m->input->steps[MAX_STEPS - 1];
	struct step *at = m->step + (m->step < last);

	memmove(at + 1, at, (last - at) * sizeof(*at));
	*at = step;
	m->input->count += m->input->count < MAX_STEPS;
}

static void add_step(const struct mutation *m)
{
	struct step step = { .used = CHOICES };
	size_t actions = 0;

	while (m->target->actions[actions].name)
		actions++;
	step.action = &m->target->actions[below(actions)];
	if (below(4))
		fill_random(step.choices, CHOICES);
	insert(m, step);
}

static void borrow_step(const struct mutation *m)
{
	insert(m, m->other->steps[below(m->other->count)]);
}

static void repeat_step(const struct mutation *m)
{
	for (int times = below(4) ? 1 : below(10); times; times--)
		insert(m, *m->step);
}

static void drop_step(const struct mutation *m)
{
	struct input *input = m->input;

	if (input->count > 1)
		memmove(m->step, m->step + 1,
			(&input->steps[--input->count] - m->step) * sizeof(*m->step));
}

static size_t some_choice(const struct mutation *m)
{
	return below(m->step->used ?: 1);
}

static void change_choice(const struct mutation *m)
{
	m->step->choices[some_choice(m)] = below(8) ? below(RARE) : 0;
}

/* The bytes that follow say how odd. */
static void make_odd(const struct mutation *m)
{
	size_t at = some_choice(m);

	m->step->choices[at] = RARE + below(256 - RARE);
	for (size_t i = at + 1; i < CHOICES && (i == at + 1 || i >= m->step->used); i++)
		m->step->choices[i] = below(256);
}

void mutate(const struct target *target, struct input *input, const struct input *other)
{
	static void (*const ways[])(const struct mutation *m) = {
		add_step, add_step, borrow_step, repeat_step, drop_step, drop_step,
		change_choice, change_choice, make_odd, make_odd, make_odd,
	};

	/* Setting up costs more than a step does, so an input gets many changes at once. */
	for (int times = 2 + below(12); times; times--) {
		struct mutation m = { target, other, input, &input->steps[below(input->count)] };

		ways[below(ARRAY_SIZE(ways))](&m);
	}
}
