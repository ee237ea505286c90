// SPDX-License-Identifier: GPL-2.0
/* The connection manager's state table, alone and as two ends of a bad network. */

#include "cm/state.h"
#include "seeded.h"

#define IN_FLIGHT 8

struct end {
	enum cm_state state;
	enum cm_output last;
	bool exists;
	bool closed;			/* its client has gone */
	unsigned int events[KEEL_CM_TIMEWAIT_EXIT + 1];
	enum cm_output coming[IN_FLIGHT];
	struct end *peer;
};

static const enum cm_input heard_as[] = {
	[CM_SEND_REQUEST]	= CM_GOT_REQUEST,
	[CM_SEND_WAIT]		= CM_GOT_WAIT,
	[CM_SEND_REPLY]		= CM_GOT_REPLY,
	[CM_SEND_READY]		= CM_GOT_READY,
	[CM_SEND_REJECT]		= CM_GOT_REJECT,
	[CM_SEND_DISCONNECT]	= CM_GOT_DISCONNECT,
	[CM_SEND_DISCONNECTED]	= CM_GOT_DISCONNECTED,
};

/* A message takes the place of whatever was in its slot, which is a loss. */
static void say(struct end *end, enum cm_output output, unsigned int slot)
{
	if (output != CM_SEND_NOTHING)
		end->peer->coming[slot] = output == CM_SEND_AGAIN ? end->last : output;
}

static void apply(struct end *end, enum cm_input input, unsigned int slot)
{
	const struct cm_transition *row = cm_transition_find(end->state, input);

	if (!row)
		return;
	if (!row->duplicate && row->output != CM_SEND_NOTHING)
		end->last = row->output;
	say(end, row->output, slot);
	end->state = row->to;
	if (row->event != CM_NO_EVENT && !end->closed)
		end->events[row->event]++;
}

/* The message stays in its slot, so that it may come again. */
static void deliver(struct end *end, unsigned int slot)
{
	enum cm_output message = end->coming[slot];

	if (message == CM_SEND_REQUEST && !end->exists) {
		end->exists = true;
		end->state = CM_REQUEST_RECEIVED;
	} else if (message != CM_SEND_NOTHING && end->exists) {
		apply(end, heard_as[message], slot);
	}
}

static void join(struct end *active, struct end *passive)
{
	*active = (struct end){ CM_ROUTED, .exists = true, .peer = passive };
	*passive = (struct end){ .peer = active };
	apply(active, CM_CONNECT, 0);
}

static unsigned int endings(const struct end *end)
{
	return end->events[KEEL_CM_REJECTED] + end->events[KEEL_CM_UNREACHABLE] +
	       end->events[KEEL_CM_DISCONNECTED];
}

static void a_whole_life(struct kunit *test)
{
	struct end active, passive;

	join(&active, &passive);
	deliver(&passive, 0);
	apply(&passive, CM_ACCEPT, 0);
	deliver(&active, 0);
	KUNIT_EXPECT_EQ(test, active.events[KEEL_CM_RESPONSE], 1);
	apply(&active, CM_ACCEPT, 0);
	deliver(&passive, 0);
	KUNIT_EXPECT_EQ(test, passive.events[KEEL_CM_ESTABLISHED], 1);

	apply(&active, CM_DISCONNECT, 0);
	deliver(&passive, 0);
	deliver(&active, 0);
	apply(&passive, CM_DISCONNECT, 0);
	apply(&active, CM_TIME_OUT, 0);
	apply(&passive, CM_TIME_OUT, 0);
	for (struct end *end = &active; end; end = end == &active ? &passive : NULL) {
		KUNIT_EXPECT_EQ(test, end->state, CM_CLOSED);
		KUNIT_EXPECT_EQ(test, end->events[KEEL_CM_DISCONNECTED], 1);
		KUNIT_EXPECT_EQ(test, end->events[KEEL_CM_TIMEWAIT_EXIT], 1);
	}
}

static void take_a_random_step(struct end *end, struct rnd_state *random, bool patient)
{
	static const enum cm_input rash[] = { CM_REJECT, CM_DISCONNECT, CM_CLOSE, CM_TIME_OUT };
	unsigned int slot = below(random, IN_FLIGHT), choice = below(random, 16);

	if (choice < 8) {
		deliver(end, slot);
	} else if (choice < 10) {
		end->coming[slot] = CM_SEND_NOTHING;
	} else if (choice < 13 && cm_states[end->state].repeats) {
		say(end, CM_SEND_AGAIN, slot);
	} else if (choice < 15 && !end->closed) {
		apply(end, CM_ACCEPT, slot);
	} else if (!patient && end->exists && !end->closed) {
		enum cm_input input = rash[below(random, ARRAY_SIZE(rash))];

		apply(end, input, slot);
		end->closed = input == CM_CLOSE;
	}
}

static void loss_and_repeats_only_delay_connecting(struct kunit *test)
{
	struct rnd_state random = seeded(6);
	struct end ends[2];

	for (int round = 0; round < 100; round++) {
		join(&ends[0], &ends[1]);
		for (int step = 0; step < 2000 && ends[1].state != CM_ESTABLISHED; step++)
			take_a_random_step(&ends[below(&random, 2)], &random, true);

		KUNIT_ASSERT_EQ(test, ends[0].state, CM_ESTABLISHED);
		KUNIT_ASSERT_EQ(test, ends[1].state, CM_ESTABLISHED);
		KUNIT_ASSERT_EQ(test, ends[0].events[KEEL_CM_RESPONSE], 1);
		KUNIT_ASSERT_EQ(test, endings(&ends[0]) + endings(&ends[1]), 0);
	}
}

static void one_failure_gives_one_event(struct kunit *test)
{
	struct rnd_state random = seeded(7);
	unsigned int ended = 0;
	struct end ends[2];

	for (int round = 0; round < 400; round++) {
		join(&ends[0], &ends[1]);
		for (int step = 0; step < 300; step++)
			take_a_random_step(&ends[below(&random, 2)], &random, step < round % 200);

		for (int i = 0; i < 2; i++) {
			KUNIT_ASSERT_LE(test, endings(&ends[i]), 1);
			KUNIT_ASSERT_LE(test, ends[i].events[KEEL_CM_ESTABLISHED], 1);
			ended += endings(&ends[i]);
		}
	}
	KUNIT_EXPECT_GT(test, ended, 100);
}

/* An id that its client has left is freed in the first state that has no time-out. */
static void an_orphan_ends_by_itself(struct kunit *test)
{
	for (enum cm_state state = 0; state < CM_STATES; state++) {
		struct end peer = {}, end = { state, .peer = &peer };

		KUNIT_EXPECT_NOT_NULL(test, cm_states[state].name);
		KUNIT_EXPECT_EQ(test, !!cm_transition_find(state, CM_TIME_OUT),
				!!cm_states[state].timeout_ms);
		apply(&end, CM_CLOSE, 0);
		for (int i = 0; i < 2; i++)
			apply(&end, CM_TIME_OUT, 0);
		KUNIT_EXPECT_TRUE_MSG(test, end.state == CM_CLOSED || end.state == CM_REMOVED ||
				      end.state < CM_REQUEST_SENT, "from %d", state);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_whole_life),
	KUNIT_CASE(loss_and_repeats_only_delay_connecting),
	KUNIT_CASE(one_failure_gives_one_event),
	KUNIT_CASE(an_orphan_ends_by_itself),
	{}
};

static struct kunit_suite suite = { .name = "keel_cm_state", .test_cases = cases };
kunit_test_suite(suite);
