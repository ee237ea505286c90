// SPDX-License-Identifier: GPL-2.0
/* The QP's table of transitions, and the reasons that it gives. */

#include "base/refusal.h"
#include "seeded.h"
#include "verbs/verbs.h"

#define TO_RTR (KEEL_QP_PATH | KEEL_QP_MTU | KEEL_QP_DEST_QPN | KEEL_QP_RQ_PSN)

static void expect_reason(struct kunit *test, const char *expected)
{
	struct keel_refusal refusal;

	KUNIT_ASSERT_TRUE(test, keel_refusal_next(keel_refusal_sequence() - 1, &refusal));
	put_pid(refusal.owner.pid);
	KUNIT_EXPECT_STREQ(test, refusal.reason, expected);
}

/* Where each state may go with no attribute but the state, from RESET to ERR. */
static void bare_moves(struct kunit *test)
{
	static const char *const allowed[] = {
		"y------", "yyy---y", "y-----y", "y--yy-y", "y--yy-y", "y--y--y", "y-----y",
	};

	for (int from = KEEL_QP_RESET; from <= KEEL_QP_ERROR; from++) {
		for (int to = KEEL_QP_RESET; to <= KEEL_QP_ERROR; to++) {
			int err = keel_qp_check_transition(KEEL_QP_UD, from, to, KEEL_QP_STATE);

			KUNIT_EXPECT_EQ_MSG(test, err, allowed[from][to] == 'y' ? 0 : -EINVAL,
					    "from %d to %d", from, to);
		}
	}
	KUNIT_EXPECT_EQ(test, keel_qp_check_transition(KEEL_QP_RC, KEEL_QP_RTS, 255, 0), -EINVAL);
}

static int to_rtr(enum keel_qp_type type)
{
	return keel_qp_check_transition(type, KEEL_QP_INIT, KEEL_QP_RTR, TO_RTR);
}

static void attributes_differ_by_type(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, to_rtr(KEEL_QP_UC), 0);
	KUNIT_EXPECT_EQ(test, to_rtr(KEEL_QP_RC), -EINVAL);
	expect_reason(test, "moving this QP from INIT to RTR needs min_rnr_timer");
	KUNIT_EXPECT_EQ(test, to_rtr(KEEL_QP_UD), -EINVAL);
	expect_reason(test, "moving this QP from INIT to RTR cannot set ah_attr");
}

static void values_are_checked_and_merged(struct kunit *test)
{
	struct keel_device *dev = kunit_kzalloc(test, sizeof(*dev), GFP_KERNEL);
	const struct keel_qp_attr given = { .timeout = 32, .retry_cnt = 7, .sq_psn = 0x12345678 };
	struct keel_qp_attr attr = { .timeout = 14, .qkey = 9 };

	KUNIT_ASSERT_NOT_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, keel_qp_merge_attr(dev, &attr, &given, KEEL_QP_RETRY_CNT), 0);
	KUNIT_ASSERT_EQ(test, keel_qp_merge_attr(dev, &attr, &given, KEEL_QP_SQ_PSN), 0);
	KUNIT_EXPECT_EQ(test, attr.retry_cnt, 7);
	KUNIT_EXPECT_EQ(test, attr.sq_psn, 0x345678);
	KUNIT_EXPECT_EQ(test, attr.timeout, 14);
	KUNIT_EXPECT_EQ(test, attr.qkey, 9);
	KUNIT_EXPECT_EQ(test, keel_qp_merge_attr(dev, &attr, &given, KEEL_QP_TIMEOUT), -EINVAL);
	expect_reason(test, "timeout is 32, and must be from 0 to 31");
}

static void one_user_cannot_erase_anothers_refusals(struct kunit *test)
{
	/* Users of no other suite, whose entries would take up their share. */
	const struct keel_owner quiet = { .uid = KUIDT_INIT(700001) };
	const struct keel_owner noisy = { .uid = KUIDT_INIT(700002) };
	u64 after = keel_refusal_sequence();
	unsigned int quiet_ones = 0, noisy_ones = 0;
	struct keel_refusal refusal;

	keel_record_refusal(&quiet, -EPERM, "once");
	for (int i = 0; i < 2 * KEEL_REFUSALS_KEPT; i++)
		keel_record_refusal(&noisy, -EPERM, "again, %d", i);
	for (; keel_refusal_next(after, &refusal); after = refusal.sequence) {
		quiet_ones += uid_eq(refusal.owner.uid, quiet.uid);
		noisy_ones += uid_eq(refusal.owner.uid, noisy.uid);
		put_pid(refusal.owner.pid);
	}
	KUNIT_EXPECT_EQ(test, quiet_ones, 1);
	KUNIT_EXPECT_EQ(test, noisy_ones, KEEL_REFUSALS_PER_USER);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bare_moves),
	KUNIT_CASE(attributes_differ_by_type),
	KUNIT_CASE(values_are_checked_and_merged),
	KUNIT_CASE(one_user_cannot_erase_anothers_refusals),
	{}
};

static struct kunit_suite suite = { .name = "keel_qp_attr", .test_cases = cases };
kunit_test_suite(suite);
