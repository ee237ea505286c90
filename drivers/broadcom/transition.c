// SPDX-License-Identifier: GPL-2.0
/* State transitions and queries of a QP. The core has checked that the transition is legal. */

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
	{ KEEL_QP_RETRY_CNT,		BC_SET_RETRY_CNT },
	{ KEEL_QP_RNR_RETRY,		BC_SET_RNR_RETRY },
	{ KEEL_QP_RQ_PSN,		BC_SET_RQ_PSN },
	{ KEEL_QP_MAX_RD_ATOMIC,	BC_SET_READS_OUT },
	{ KEEL_QP_MIN_RNR_TIMER,	BC_SET_MIN_RNR_TIMER },
	{ KEEL_QP_SQ_PSN,		BC_SET_SQ_PSN },
	{ KEEL_QP_MAX_DEST_RD_ATOMIC,	BC_SET_READS_IN },
	{ KEEL_QP_DEST_QPN,		BC_SET_DEST_QPN },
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
		.retry_cnt	= chosen(RETRY_CNT, attr->retry_cnt),
		.rnr_retry	= chosen(RNR_RETRY, attr->rnr_retry),
		.min_rnr_timer	= chosen(MIN_RNR_TIMER, attr->min_rnr_timer),
		.rq_psn		= cpu_to_le32(chosen(RQ_PSN, attr->rq_psn)),
		.sq_psn		= cpu_to_le32(chosen(SQ_PSN, attr->sq_psn)),
		.reads_out	= chosen(MAX_RD_ATOMIC,
					 bc_entries_for_reads_out(attr->max_rd_atomic)),
		.reads_in	= chosen(MAX_DEST_RD_ATOMIC,
					 bc_entries_for_reads_in(attr->max_dest_rd_atomic)),
		.dest_qpn	= cpu_to_le32(chosen(DEST_QPN, attr->dest_qpn)),
	};
#undef chosen
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (mask & attributes[i].ours)
			command->mask |= cpu_to_le32(attributes[i].cards);
	}
}

/* The service level becomes the priority of the frames, if their GID has a tag. */
static u16 tag_of(const struct keel_path *path)
{
	guard(rcu)();
	return (keel_gid_is_tagged(path->sgid) ? keel_gid_vlan(path->sgid) : BC_QP_VLAN) |
	       FIELD_PREP(BC_QP_PRIORITY, path->dest.service_level & FIELD_MAX(BC_QP_PRIORITY));
}

static void set_dscp(struct bc_modify_qp *command, u8 dscp)
{
	command->mask |= cpu_to_le32(BC_SET_DSCP);
	command->dscp_and_ecn = FIELD_PREP(BC_DSCP, dscp);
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
		command->path_dscp = FIELD_GET(BC_DSCP, path->dest.traffic_class);
		command->tag = cpu_to_le16(tag_of(path));
	}
	if (qp->dscp)
		set_dscp(command, qp->dscp);
	return bc_need_gid(qp->resource, path->sgid, &command->source);
}

static int send_transition(struct bc_qp *qp, const struct keel_qp_attr *attr, u32 mask)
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

	qp->wqs.psn = attr->sq_psn & BC_QP_PSN;
	first.min_rnr_timer = qp->base.attr.min_rnr_timer;
	err = send_transition(qp, &first, mask & ~KEEL_QP_MIN_RNR_TIMER);
	if (err || first.min_rnr_timer == attr->min_rnr_timer)
		return err;
	return send_transition(qp, attr, KEEL_QP_STATE | KEEL_QP_MIN_RNR_TIMER);
}

/* Draining depends on this, so it cannot fail, whatever state the firmware is in. */
static void stop_kernel_qp(struct bc_qp *qp, const struct keel_qp_attr *attr, u32 mask)
{
	const struct bc_function *function = bc_engine_of(&qp->base.obj)->function;
	int err = -EIO;

	for (int try = 0; try < BC_TRIES && err && !bc_is_dead(function); try++)
		err = send_transition(qp, attr, mask);
	if (!err) {
		bc_wq_pair_fail(&qp->wqs);
		return;
	}
	bc_qp_abandon(qp);
	qp->base.attr = *attr;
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
	if (bc_is_kernel_qp(qp) && attr->state == KEEL_QP_ERROR) {
		stop_kernel_qp(qp, attr, mask);
		return 0;
	}
	err = send_transition(qp, attr, mask);
	if (err || attr->state != KEEL_QP_RESET)
		return err;

	bc_resource_need(qp->resource, BC_NEEDS_GID, NULL);
	if (bc_is_kernel_qp(qp))
		bc_wq_pair_reset(&qp->wqs);
	return 0;
}

/* A QP that has failed, or is not ready yet, gets the value when it next moves to RTR. */
void bc_qp_set_dscp(struct bc_qp *qp, u8 dscp)
{
	struct bc_modify_qp command = { .number = cpu_to_le32(qp->resource->number) };

	guard(mutex)(&qp->base.obj.lock);
	if (qp->dscp == dscp)
		return;
	qp->dscp = dscp;
	set_dscp(&command, dscp);
	if (qp->base.attr.state == KEEL_QP_RTR || qp->base.attr.state == KEEL_QP_RTS)
		bc_call_retrying(qp->resource->set->channel, BC_CALL(BC_MODIFY_QP, command));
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
