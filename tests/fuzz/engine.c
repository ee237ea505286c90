// SPDX-License-Identifier: GPL-2.0
/* Tries mutations of a corpus of inputs, and adds to it those that reach something new. */
#include <fcntl.h>

#include "bystander.h"
#include "coverage.h"
#include "input.h"

#define CORPUS		2048
#define HANG_SECONDS	300

static const struct target *target;
static struct input corpus[CORPUS];
static u64 kept, steps, successes;
static bool counting;	/* not while an input is being prepared, which always succeeds */
static int input_file, kernel_log;

void got_through(void)
{
	successes += counting;
}

static u64 setting(const char *name, u64 otherwise)
{
	const char *text = getenv(name);

	return text && *text ? strtoull(text, NULL, 0) : otherwise;
}

static const char *path_of(const char *suffix)
{
	static char path[256];

	snprintf(path, sizeof(path), "%s%s.%s", getenv("KEPT") ?: "/tmp/", target->name, suffix);
	return path;
}

/* The runner would see it too, but only when the input that did it is long gone. */
static void check_kernel_quiet(void)
{
	char line[2 * KIB];
	ssize_t length;

	while ((length = read(kernel_log, line, sizeof(line))) > 0 || errno == EPIPE)
		if (length > 0 && memmem(line, length, "Call Trace:", strlen("Call Trace:")))
			fail("the kernel complained");
}

static void run_input(struct input *input)
{
	char text[INPUT_TEXT];

	/* First, for the guest may not live through it. */
	format_input(input, text);
	expect_eq(pwrite(input_file, text, sizeof(text), 0), sizeof(text));
	limit_time(HANG_SECONDS);

	if (target->begin)
		plainly(target->begin);
	counting = true;
	for (struct step *step = input->steps; step < input->steps + input->count; step++) {
		note("step %td, %s", step - input->steps + 1, step->action->name);
		step->used = act(step->action->run, step->choices);
	}
	note("after the last step");
	plainly(target->end);
	counting = false;
	check_bystander_untouched();
	check_kernel_quiet();
	steps += input->count;
}

static void try_input(struct input *input)
{
	run_input(input);
	if (coverage_grew())
		corpus[kept++ % CORPUS] = *input;
}

static const struct input *some_input(void)
{
	u64 count = kept < CORPUS ? kept : CORPUS;

	/* The latest have been mutated least. */
	return &corpus[(kept - 1 - below(below(2) && count > 16 ? 16 : count)) % CORPUS];
}

static void explore(u64 inputs)
{
	double start = now();
	struct input input;
	FILE *blocks;

	start_coverage();
	for (const char *const *seed = target->seeds; *seed; seed++) {
		parse_input(target, *seed, &input);
		run_input(&input);
		coverage_grew();
		corpus[kept++] = input;
	}
	successes = 0;
	for (u64 i = 0; i < inputs; i++) {
		input = *some_input();
		mutate(target, &input, some_input());
		try_input(&input);
	}

	blocks = must(fopen(path_of("blocks"), "a"));
	printf("%s: %llu inputs in %.0f s, %llu steps, %llu successes; %llu kept, %u blocks\n",
	       target->name, inputs, now() - start, steps, successes, kept, write_blocks(blocks));
	expect_ok(fclose(blocks));
	expect(successes > inputs / 4);
}

static void replay(const char *path, u64 times)
{
	struct input input;

	parse_input(target, read_file("%s", path), &input);
	while (times--)
		run_input(&input);
}

void fuzz(const struct target *chosen)
{
	u64 rounds = setting("ROUNDS", 1);

	target = chosen;
	input_file = open(path_of("input"), O_WRONLY | O_CREAT | O_TRUNC, 0644);
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	expect(input_file >= 0 && lseek(kernel_log, 0, SEEK_END) >= 0);

	add_bystander();
	enter_netns(&end_b);
	plainly(target->set_up);
	if (getenv("REPLAY"))
		replay(getenv("REPLAY"), rounds);
	else
		explore(rounds * target->inputs);
	expect_ok(unlink(path_of("input")));

	note("afterwards");
	if (target->tear_down)
		plainly(target->tear_down);
	check_bystander_works();
}
