// SPDX-License-Identifier: GPL-2.0
/* Which states a QP may move between, and which attributes and values go with each move. */

#include <kunit/visibility.h>

#include "verbs.h"

enum service { RC, UC, UD, SERVICES };

#define INIT_CONNECTED	(KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_ACCESS)
#define INIT_DATAGRAM	(KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_QKEY)
#define PEER		(KEEL_QP_PATH | KEEL_QP_MTU | KEEL_QP_DEST_QPN | KEEL_QP_RQ_PSN)
#define RC_RESPONDER	(KEEL_QP_MAX_DEST_RD_ATOMIC | KEEL_QP_MIN_RNR_TIMER)
#define RC_REQUESTER	(KEEL_QP_TIMEOUT | KEEL_QP_RETRY_CNT | KEEL_QP_RNR_RETRY | \
			 KEEL_QP_MAX_RD_ATOMIC)
#define RUNNING		(KEEL_QP_CURRENT_STATE | KEEL_QP_ACCESS | KEEL_QP_MIGRATION_STATE)
#define RUNNING_UD	(KEEL_QP_CURRENT_STATE | KEEL_QP_QKEY)
#define PAUSED		(KEEL_QP_PATH | KEEL_QP_ACCESS | KEEL_QP_PKEY_INDEX | \
			 KEEL_QP_MIGRATION_STATE)
#define TO_RTS		{ RUNNING | KEEL_QP_MIN_RNR_TIMER, RUNNING, RUNNING_UD }

#define MAX_RETRIES	7U
#define ANY_STATE	(BIT(KEEL_QP_ERROR + 1) - 1)

static const struct transition {
	u8 from;			/* a bit for each state */
	u8 to;
	u32 required[SERVICES];
	u32 optional[SERVICES];
} transitions[] = {
	{ ANY_STATE, KEEL_QP_RESET },
	{ ANY_STATE & ~BIT(KEEL_QP_RESET), KEEL_QP_ERROR },
	{
		BIT(KEEL_QP_RESET), KEEL_QP_INIT,
		.required = { INIT_CONNECTED, INIT_CONNECTED, INIT_DATAGRAM },
	}, {
		BIT(KEEL_QP_INIT), KEEL_QP_INIT,
		.optional = { INIT_CONNECTED, INIT_CONNECTED, INIT_DATAGRAM },
	}, {
		BIT(KEEL_QP_INIT), KEEL_QP_RTR,
		.required = { PEER | RC_RESPONDER, PEER },
		.optional = { INIT_CONNECTED & ~KEEL_QP_PORT, INIT_CONNECTED & ~KEEL_QP_PORT,
			      INIT_DATAGRAM & ~KEEL_QP_PORT },
	}, {
		BIT(KEEL_QP_RTR), KEEL_QP_RTS,
		.required = { KEEL_QP_SQ_PSN | RC_REQUESTER, KEEL_QP_SQ_PSN, KEEL_QP_SQ_PSN },
		.optional = TO_RTS,
	}, {
		BIT(KEEL_QP_RTS) | BIT(KEEL_QP_SQD) | BIT(KEEL_QP_SQE), KEEL_QP_RTS,
		.optional = TO_RTS,
	}, {
		BIT(KEEL_QP_RTS), KEEL_QP_SQD,
		.optional = { [RC ... UD] = KEEL_QP_NOTIFY_DRAINED },
	}, {
		BIT(KEEL_QP_SQD), KEEL_QP_SQD,
		.optional = { PAUSED | KEEL_QP_PORT | RC_REQUESTER | RC_RESPONDER, PAUSED,
			      KEEL_QP_PKEY_INDEX | KEEL_QP_QKEY },
	},
};

#define NUMBER(bit, field, label, low, high) \
	{ bit, label, offsetof(struct keel_qp_attr, field), low, high }

/* Named as libibverbs names them. Those with no range are dealt with by hand. */
static const struct attribute_rule {
	u32 bit;
	const char *name;
	size_t offset;
	u32 min;
	u32 max;
} rules[] = {
	{ KEEL_QP_CURRENT_STATE, "cur_qp_state" },
	{ KEEL_QP_PATH, "ah_attr" },
	NUMBER(KEEL_QP_NOTIFY_DRAINED,	notify_drained,	"en_sqd_async_notify",	0, U8_MAX),
	NUMBER(KEEL_QP_ACCESS,		access,		"qp_access_flags",	0, U32_MAX),
	NUMBER(KEEL_QP_PKEY_INDEX,	pkey_index,	"pkey_index",		0, 0),
	NUMBER(KEEL_QP_PORT,		port,		"port_num",		1, 1),
	NUMBER(KEEL_QP_QKEY,		qkey,		"qkey",			0, U32_MAX),
	NUMBER(KEEL_QP_MTU,		mtu,		"path_mtu",		1, KEEL_MTU_4096),
	NUMBER(KEEL_QP_TIMEOUT,		timeout,	"timeout",		0, 31),
	NUMBER(KEEL_QP_RETRY_CNT,	retry_cnt,	"retry_cnt",		0, U8_MAX),
	NUMBER(KEEL_QP_RNR_RETRY,	rnr_retry,	"rnr_retry",		0, U8_MAX),
	NUMBER(KEEL_QP_MIN_RNR_TIMER,	min_rnr_timer,	"min_rnr_timer",	0, U8_MAX),
	NUMBER(KEEL_QP_RQ_PSN,		rq_psn,		"rq_psn",		0, U32_MAX),
	NUMBER(KEEL_QP_SQ_PSN,		sq_psn,		"sq_psn",		0, U32_MAX),
	NUMBER(KEEL_QP_MAX_RD_ATOMIC,	max_rd_atomic,	"max_rd_atomic",	0, U8_MAX),
	NUMBER(KEEL_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, "max_dest_rd_atomic", 0, U8_MAX),
	NUMBER(KEEL_QP_MIGRATION_STATE,	migration_state, "path_mig_state",	0, 0),
	NUMBER(KEEL_QP_DEST_QPN,	dest_qpn,	"dest_qp_num",		0, U32_MAX),
};

const char *keel_qp_state_name(enum keel_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return (unsigned int)state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}
EXPORT_SYMBOL_GPL(keel_qp_state_name);

static const char *first_attribute(u32 mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (mask & rules[i].bit)
			return rules[i].name;
	}
	return "an unknown attribute";
}

int keel_qp_check_transition(enum keel_qp_type type, enum keel_qp_state from,
			     enum keel_qp_state to, u32 mask)
{
	enum service service = type == KEEL_QP_RC ? RC : type == KEEL_QP_UC ? UC : UD;
	const char *from_name = keel_qp_state_name(from), *to_name = keel_qp_state_name(to);

	if (mask & KEEL_QP_ALT_PATH)
		return keel_refuse(-EINVAL, "a QP on Ethernet has no alternate path");

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		const struct transition *row = &transitions[i];
		u32 missing = row->required[service] & ~mask;
		u32 extra = mask & ~KEEL_QP_STATE & ~row->required[service] &
			    ~row->optional[service];

		if (row->to != to || !(row->from & BIT(from)))
			continue;
		if (missing)
			return keel_refuse(-EINVAL, "moving this QP from %s to %s needs %s",
					   from_name, to_name, first_attribute(missing));
		if (extra)
			return keel_refuse(-EINVAL, "moving this QP from %s to %s cannot set %s",
					   from_name, to_name, first_attribute(extra));
		return 0;
	}
	return keel_refuse(-EINVAL, "a QP cannot move from %s to %s", from_name, to_name);
}
EXPORT_SYMBOL_IF_KUNIT(keel_qp_check_transition);

/* On iWARP it is connecting that gives a QP its peer and RTS, and SQD that disconnects. */
int keel_qp_check_stream_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask)
{
	static const u8 sources[] = {
		[KEEL_QP_RESET]	= ANY_STATE,
		[KEEL_QP_INIT]	= BIT(KEEL_QP_RESET) | BIT(KEEL_QP_INIT),
		[KEEL_QP_RTR]	= BIT(KEEL_QP_RESET) | BIT(KEEL_QP_INIT) | BIT(KEEL_QP_RTR),
		[KEEL_QP_RTS]	= BIT(KEEL_QP_RTS),
		[KEEL_QP_SQD]	= ANY_STATE,
		[KEEL_QP_ERROR]	= ANY_STATE,
	};

	if (mask & (KEEL_QP_PATH | KEEL_QP_ALT_PATH))
		return keel_refuse(-EINVAL, "an iWARP QP gets its peer from rdma_cm");
	if ((unsigned int)to >= ARRAY_SIZE(sources) || !(sources[to] & BIT(from)))
		return keel_refuse(-EINVAL, "an iWARP QP cannot be moved from %s to %s",
				   keel_qp_state_name(from), keel_qp_state_name(to));
	return 0;
}

/* Copies the numbers that @mask selects, checking each. */
int keel_qp_merge_attr(const struct keel_device *dev, struct keel_qp_attr *into,
		       const struct keel_qp_attr *from, u32 mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		const struct attribute_rule *rule = &rules[i];
		u32 value = *(const u32 *)((const void *)from + rule->offset);

		if (!(mask & rule->bit) || !rule->offset)
			continue;
		if (value < rule->min || value > rule->max)
			return keel_refuse(-EINVAL, "%s is %u, and must be from %u to %u",
					   rule->name, value, rule->min, rule->max);
		*(u32 *)((void *)into + rule->offset) = value;
	}

	/*
	 * Programs pass random 32-bit numbers as PSNs, an MR's flags as a QP's, and counts that
	 * are wider than their fields, because no in-tree provider refuses any of those. Whoever
	 * asks for more retries than there can be gets the most.
	 */
	into->retry_cnt = min(into->retry_cnt, MAX_RETRIES);
	into->rnr_retry = min(into->rnr_retry, MAX_RETRIES);
	into->min_rnr_timer &= 0x1f;
	into->dest_qpn &= 0xffffff;
	into->rq_psn &= 0xffffff;
	into->sq_psn &= 0xffffff;
	into->access &= IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE |
			IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_ATOMIC |
			keel_flush_access(dev);

	return keel_check_limit("max_rd_atomic", into->max_rd_atomic, dev->attr.max_rd_atomic) ?:
	       keel_check_limit("max_dest_rd_atomic", into->max_dest_rd_atomic,
				dev->attr.max_rd_atomic);
}
EXPORT_SYMBOL_IF_KUNIT(keel_qp_merge_attr);
