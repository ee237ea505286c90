// SPDX-License-Identifier: GPL-2.0
/* The sizing of read requests, against the strictest responder that is allowed. */

#include "roce/reads.h"
#include "seeded.h"

#define FIRST_PSN	0xffffff00U	/* so that they wrap */
#define PSNS		2000
#define MAX_DEPTH	8

struct request {
	u32 psn;
	u32 end;
};

/* It remembers its last few new requests, and serves a repeat only from within one of them. */
struct responder {
	struct request kept[MAX_DEPTH];
	u32 made;
	u32 depth;
	u32 expected;
};

static bool serves(struct kunit *test, struct responder *responder, struct request request)
{
	if ((s32)(request.psn - responder->expected) > 0)
		return false;
	if (request.psn == responder->expected) {
		responder->kept[responder->made++ % responder->depth] = request;
		responder->expected = request.end;
		return true;
	}
	for (u32 i = 0; i < min(responder->made, responder->depth); i++) {
		const struct request *kept = &responder->kept[i];

		if ((s32)(request.psn - kept->psn) >= 0 && (s32)(request.end - kept->end) <= 0)
			return true;
	}
	KUNIT_FAIL(test, "the repeat of %u to %u lies within no request", request.psn, request.end);
	return false;
}

/* Each round sends what a changing window allows, loses some of it, and goes back. */
static void read_with_losses(struct kunit *test, struct rnd_state *random, u32 depth)
{
	struct responder responder = { .depth = depth, .expected = FIRST_PSN };
	u32 unacked = FIRST_PSN, end = FIRST_PSN + PSNS;
	struct roce_reads reads;

	KUNIT_ASSERT_EQ(test, roce_reads_init(&reads, depth), 0);
	for (int round = 0; unacked != end && round < 10 * PSNS; round++) {
		u32 psn = unacked, arrived = unacked, span;

		roce_reads_seek(&reads, psn);
		while (psn != end && (span = roce_reads_span(&reads, psn, end, depth))) {
			u32 credit = 1 + below(random, 1 << below(random, 7));
			u32 psns = roce_reads_fit(&reads, span, credit, psn == unacked);

			if (!psns)
				break;
			roce_reads_sent(&reads, psn + psns);
			KUNIT_EXPECT_LE(test, reads.in_flight, depth);
			KUNIT_EXPECT_LE(test, reads.count, reads.mask + 1);
			if (below(random, 3) &&
			    serves(test, &responder, (struct request){ psn, psn + psns }) &&
			    arrived == psn)
				arrived += below(random, 2) ? psns : below(random, psns);
			psn += psns;
		}
		unacked = arrived;
		roce_reads_answered(&reads, unacked);
	}
	KUNIT_EXPECT_EQ(test, unacked, end);
	KUNIT_EXPECT_EQ(test, reads.count, 0);
	KUNIT_EXPECT_EQ(test, reads.splits, 0);
	kfree(reads.ends);
}

static void repeats_lie_within_requests(struct kunit *test)
{
	struct rnd_state random = seeded(1);

	for (int round = 0; round < 40; round++)
		read_with_losses(test, &random, 1 + round % MAX_DEPTH);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(repeats_lie_within_requests),
	{}
};

static struct kunit_suite suite = { .name = "keel_reads", .test_cases = cases };
kunit_test_suite(suite);
