// SPDX-License-Identifier: GPL-2.0
/* Where the rules of an RU QP differ from those of the others. */

#include "job.h"

#define RU_ATTRIBUTES	(KEEL_QP_STATE | KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_ACCESS | \
			 KEEL_QP_MTU)

int keel_ru_check_qpn(u32 qpn)
{
	if (qpn & ~(KEEL_RU_MAX_QPN | KEEL_RU_QPN_ABSOLUTE))
		return keel_refuse(-EINVAL, "the QP number %#x sets reserved bits", qpn);
	if (qpn & KEEL_RU_QPN_ABSOLUTE)
		return keel_refuse(-EOPNOTSUPP, "absolute QP numbers such as %#x are not supported",
				   qpn);
	return 0;
}

int keel_ru_check_config(const struct keel_device *dev, const struct keel_qp_config *config)
{
	int err = keel_check_has_jobs(dev) ?: keel_ru_check_qpn(config->ru.qpn);

	if (err)
		return err;
	if (!config->ru.jkey)
		return keel_refuse(-EINVAL, "an RU QP needs a job key");
	if (config->srq)
		return keel_refuse(-EOPNOTSUPP, "an RU QP cannot receive from an SRQ");
	return 0;
}

int keel_ru_check_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask)
{
	if (to != KEEL_QP_RESET && to != KEEL_QP_RTS && to != KEEL_QP_ERROR)
		return keel_refuse(to < KEEL_QP_ERROR ? -EOPNOTSUPP : -EINVAL,
				   "an RU QP cannot be in %s", keel_qp_state_name(to));
	if (mask & ~RU_ATTRIBUTES)
		return keel_refuse(-EINVAL, "an RU QP does not have the attributes %#lx",
				   mask & ~(unsigned long)RU_ATTRIBUTES);
	if ((from == KEEL_QP_ERROR && to == KEEL_QP_RTS) ||
	    (from == KEEL_QP_RESET && to == KEEL_QP_ERROR))
		return keel_refuse(-EINVAL, "a QP cannot move from %s to %s",
				   keel_qp_state_name(from), keel_qp_state_name(to));
	return 0;
}

/* A QP may ask for less than the device offers. */
int keel_ru_check_semantics(const struct keel_device *dev,
			    const struct keel_uverbs_qp_semantics *asked)
{
	const struct keel_uverbs_qp_semantics *has = dev->ops->ru_semantics;
	const struct {
		const char *name;
		u32 asked, limit;
	} fields[] = {		/* in the order of their bits in comp_mask */
		{ "msg_order", asked->msg_order, asked->msg_order & has->msg_order },
		{ "max_rdma_raw_size", asked->max_rdma_raw_size, has->max_rdma_raw_size },
		{ "max_rdma_war_size", asked->max_rdma_war_size, has->max_rdma_war_size },
		{ "max_rdma_waw_size", asked->max_rdma_waw_size, has->max_rdma_waw_size },
		{ "max_pdu", asked->max_pdu, has->max_pdu },
		{ "imm_data_size", asked->imm_data_size, has->imm_data_size },
		{ "usage_flags", asked->usage_flags, asked->usage_flags & has->usage_flags },
	};
	int err = 0;

	if ((asked->comp_mask & ~KEEL_UVERBS_SEMANTICS_ALL) ||
	    memchr_inv(asked->reserved, 0, sizeof(asked->reserved)))
		return keel_refuse(-EINVAL, "the QP's semantics set reserved bits");
	for (size_t i = 0; i < ARRAY_SIZE(fields) && !err; i++) {
		if (asked->comp_mask & BIT(i))
			err = keel_check_limit(fields[i].name, fields[i].asked, fields[i].limit);
	}
	return err;
}

void keel_ru_first_attr(const struct keel_ru_config *config, struct keel_qp_attr *attr)
{
	*attr = (struct keel_qp_attr){
		.state	= KEEL_QP_RTS,
		.port	= KEEL_PORT_NUMBER,
		.access	= config->access,
		.mtu	= config->mtu,
	};
}

/* Takes the attributes that a QP is to be born with, by the rules for modifying one. */
int keel_ru_configure(const struct keel_device *dev, struct keel_ru_config *config,
		      const struct keel_qp_attr *attr, u32 mask)
{
	enum keel_qp_state state = mask & KEEL_QP_STATE ? attr->state : KEEL_QP_RTS;
	struct keel_qp_attr first = {};
	int err;

	err = keel_ru_check_transition(KEEL_QP_RTS, state, mask) ?:
	      keel_qp_merge_attr(dev, &first, attr, mask);
	if (!err && state != KEEL_QP_RTS)
		err = keel_refuse(-EINVAL, "an RU QP starts in RTS, not in %s",
				  keel_qp_state_name(state));
	config->access = first.access;
	config->mtu = first.mtu;
	return err;
}
