// SPDX-License-Identifier: GPL-2.0
/* Moving a QP between its states, and asking where it is. The core has checked the move. */

#include "gid.h"
#include "transition.h"

/* The port, the current state and the migration state are for the core alone. */
static const struct {
	u32 ours, cards;
} attributes[] = {
	{ KEEL_QP_STATE,		BC_SET_STATE },
	{ KEEL_QP_ACCESS,		BC_SET_ACCESS },
	{ KEEL_QP_PKEY_INDEX,		BC_SET_PKEY },
	{ KEEL_QP_QKEY,			BC_SET_QKEY },
	{ KEEL_QP_PATH,			BC_SET_PATH },
	{ KEEL_QP_MTU,			BC_SET_MTU },
	{ KEEL_QP_TIMEOUT,		BC_SET_TIMEOUT },
	{ KEEL_QP_RETRIES,		BC_SET_RETRIES },
	{ KEEL_QP_RNR_RETRIES,		BC_SET_RNR_RETRIES },
	{ KEEL_QP_RQ_PSN,		BC_SET_RQ_PSN },
	{ KEEL_QP_MAX_READS,		BC_SET_READS_OUT },
	{ KEEL_QP_RNR_TIMER,		BC_SET_RNR_TIMER },
	{ KEEL_QP_SQ_PSN,		BC_SET_SQ_PSN },
	{ KEEL_QP_MAX_PEER_READS,	BC_SET_READS_IN },
	{ KEEL_QP_PEER_QPN,		BC_SET_PEER_QPN },
};

/* A field is 0 unless @mask names it. */
static void set_numbers(struct bc_modify_qp *command, const struct keel_qp_attr *attr, u32 mask)
{
#define chosen(name, value) (mask & KEEL_QP_##name ? (value) : 0)
	*command = (struct bc_modify_qp){
		.state_and_network = chosen(STATE, attr->state),
		/* Without the right to write locally, a QP could not receive. */
		.access		= chosen(ACCESS, attr->access | IB_UVERBS_ACCESS_LOCAL_WRITE),
		.pkey		= cpu_to_le16(chosen(PKEY_INDEX, KEEL_DEFAULT_PKEY)),
		.qkey		= cpu_to_le32(chosen(QKEY, attr->qkey)),
		.timeout	= chosen(TIMEOUT, attr->timeout),
		.retries	= chosen(RETRIES, attr->retries),
		.rnr_retries	= chosen(RNR_RETRIES, attr->rnr_retries),
		.rnr_timer	= chosen(RNR_TIMER, attr->rnr_timer),
		.rq_psn		= cpu_to_le32(chosen(RQ_PSN, attr->rq_psn)),
		.sq_psn		= cpu_to_le32(chosen(SQ_PSN, attr->sq_psn)),
		.reads_out	= chosen(MAX_READS, bc_entries_for_reads_out(attr->max_reads)),
		.reads_in	= chosen(MAX_PEER_READS,
					 bc_entries_for_reads_in(attr->max_peer_reads)),
		.peer_qpn	= cpu_to_le32(chosen(PEER_QPN, attr->peer_qpn)),
	};
#undef chosen
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (mask & attributes[i].ours)
			command->mask |= cpu_to_le32(attributes[i].cards);
	}
}

/* For the move to RTR, in which even a datagram QP must have an MTU and a source. */
static int set_path(struct bc_modify_qp *command, struct bc_qp *qp, const struct keel_qp_attr *attr)
{
	enum keel_mtu most = keel_netdev_mtu(qp->base.obj.dev->port.netdev);
	enum keel_mtu mtu = attr->mtu ?: most;
	const struct keel_path *path = &attr->path;

	/* The core lets this pass between two QPs of one port, but here they too use frames. */
	if (mtu > most)
		return keel_refuse(-EINVAL, "a path MTU of %u is asked, and %s allows %u",
				   keel_mtu_bytes(mtu), qp->base.obj.dev->name,
				   keel_mtu_bytes(most));
	command->mask |= cpu_to_le32(BC_SET_MTU | BC_SET_SOURCE);
	command->mtu = FIELD_PREP(BC_QP_MTU, mtu - KEEL_MTU_256);
	if (path->sgid) {
		qp->network = bc_network_of(path);
		memcpy(command->dgid, &path->dest.dgid, sizeof(command->dgid));
		memcpy(command->dmac, path->dmac, sizeof(command->dmac));
		command->flow_label = cpu_to_le32(path->dest.flow_label);
		command->hop_limit = path->dest.hop_limit;
		command->traffic_class = path->dest.traffic_class;
	}
	return bc_need_gid(qp->resource, path->sgid, &command->source);
}

static int move(struct bc_qp *qp, const struct keel_qp_attr *attr, u32 mask)
{
	struct bc_modify_qp command;
	int err;

	set_numbers(&command, attr, mask);
	err = attr->state == KEEL_QP_RTR ? set_path(&command, qp, attr) : 0;
	if (err)
		return err;
	command.number = cpu_to_le32(qp->resource->number);
	command.state_and_network |= FIELD_PREP(BC_QP_NETWORK, qp->network);
	err = bc_call(qp->resource->set->channel, BC_CALL(BC_MODIFY_QP, command));
	if (!err)
		qp->base.attr = *attr;
	return err;
}

/* The firmware takes no RNR timer on the way from RTR to RTS, so a new one follows. */
static int start_sending(struct bc_qp *qp, const struct keel_qp_attr *attr, u32 mask)
{
	struct keel_qp_attr first = *attr;
	int err;

	first.rnr_timer = qp->base.attr.rnr_timer;
	err = move(qp, &first, mask & ~KEEL_QP_RNR_TIMER);
	if (err || first.rnr_timer == attr->rnr_timer)
		return err;
	return move(qp, attr, KEEL_QP_STATE | KEEL_QP_RNR_TIMER);
}

int bc_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		 struct keel_udata *udata)
{
	struct bc_qp *qp = to_bc_qp(base);
	int err;

	if (attr->state == KEEL_QP_SQD)
		return keel_refuse(-EOPNOTSUPP, "%s has no SQD state", base->obj.dev->name);
	if (base->attr.state == KEEL_QP_RTR && attr->state == KEEL_QP_RTS)
		return start_sending(qp, attr, mask);
	err = move(qp, attr, mask);
	if (err)
		return err;

	if (attr->state == KEEL_QP_RESET)
		bc_resource_need(qp->resource, BC_NEEDS_GID, NULL);
	if (bc_qp_is_kernels(qp) && attr->state == KEEL_QP_RESET)
		bc_ledgers_reset(&qp->ledgers);
	if (bc_qp_is_kernels(qp) && attr->state == KEEL_QP_ERROR)
		bc_ledgers_fail(&qp->ledgers);
	return 0;
}

/* If the firmware does not answer, the attributes are the last that were known. */
void bc_query_qp(struct keel_qp *base, struct keel_qp_attr *attr)
{
	const struct bc_resource *resource = to_bc_qp(base)->resource;
	struct bc_about command = { .number = cpu_to_le32(resource->number) };
	struct bc_qp_status status;
	u8 state;

	/* Until RTR, only we change it. */
	if (attr->state < KEEL_QP_RTR ||
	    bc_query(resource->set->channel, BC_QUERY_QP, command, status))
		return;
	attr->rq_psn = le32_get_bits(status.rq_psn, BC_QP_PSN);
	attr->sq_psn = le32_get_bits(status.sq_psn, BC_QP_PSN);
	state = FIELD_GET(BC_QP_STATE, status.state);
	if (state == KEEL_QP_SQE || state == KEEL_QP_ERROR) {
		attr->state = state;
		WRITE_ONCE(base->attr.state, state);
	}
}
