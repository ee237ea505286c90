// SPDX-License-Identifier: GPL-2.0
/* Moving a QP between states, and asking the card which it is in. Under the QP's mutex. */

#include "context.h"
#include "counter_set.h"
#include "flush.h"
#include "transition.h"

#define ACCESS		(MLX5_QP_OPTPAR_RRE | MLX5_QP_OPTPAR_RWE | MLX5_QP_OPTPAR_RAE)
#define PKEY		MLX5_QP_OPTPAR_PKEY_INDEX
#define PORT		MLX5_QP_OPTPAR_PRI_PORT
#define QKEY		MLX5_QP_OPTPAR_Q_KEY
#define RNR_TIMER	MLX5_QP_OPTPAR_RNR_TIMEOUT
#define MIGRATION	MLX5_QP_OPTPAR_PM_STATE

/*
 * The firmware reads the fields that a move requires, and those others that a
 * mask names. It refuses a mask with a bit that the move or the type does not have.
 */
static const struct transition {
	u8 from;
	u8 to;
	u16 opcode;
	u32 options;
} transitions[] = {
	{ KEEL_QP_RESET, KEEL_QP_INIT, MLX5_CMD_OP_RST2INIT_QP },
	{ KEEL_QP_INIT, KEEL_QP_INIT, MLX5_CMD_OP_INIT2INIT_QP, ACCESS | QKEY | PKEY | PORT },
	{ KEEL_QP_INIT, KEEL_QP_RTR, MLX5_CMD_OP_INIT2RTR_QP, ACCESS | QKEY | PKEY },
	{ KEEL_QP_RTR, KEEL_QP_RTS, MLX5_CMD_OP_RTR2RTS_QP, ACCESS | QKEY | RNR_TIMER | MIGRATION },
	{ KEEL_QP_RTS, KEEL_QP_RTS, MLX5_CMD_OP_RTS2RTS_QP, ACCESS | QKEY | RNR_TIMER | MIGRATION },
	{ KEEL_QP_SQE, KEEL_QP_RTS, MLX5_CMD_OP_SQERR2RTS_QP, ACCESS | QKEY | RNR_TIMER },
};

static const u32 options_of_type[] = {
	[KEEL_QP_GSI]	= 0,
	[KEEL_QP_RC]	= PKEY | PORT | MIGRATION | ACCESS | RNR_TIMER,
	[KEEL_QP_UC]	= PKEY | PORT | MIGRATION | MLX5_QP_OPTPAR_RWE,
	[KEEL_QP_UD]	= PKEY | PORT | QKEY,
};

static const struct {
	u32 attributes;
	u32 options;
} options_of_attribute[] = {
	{ KEEL_QP_ACCESS | KEEL_QP_MAX_DEST_RD_ATOMIC,	ACCESS },
	{ KEEL_QP_PKEY_INDEX,				PKEY },
	{ KEEL_QP_PORT,					PORT },
	{ KEEL_QP_QKEY,					QKEY },
	{ KEEL_QP_MIN_RNR_TIMER,			RNR_TIMER },
	{ KEEL_QP_MIGRATION_STATE,			MIGRATION },
};

static u32 options_for(const struct cx_qp *qp, const struct transition *transition, u32 mask)
{
	u32 options = 0;

	for (size_t i = 0; i < ARRAY_SIZE(options_of_attribute); i++) {
		if (mask & options_of_attribute[i].attributes)
			options |= options_of_attribute[i].options;
	}
	return options & transition->options & options_of_type[qp->base.config.type];
}

static void set_path(const struct cx_qp *qp, void *path, const struct keel_qp_attr *attr)
{
	const struct keel_destination *dest = &attr->path.dest;

	memcpy(MLX5_ADDR_OF(ads, path, rmac_47_32), attr->path.dmac, ETH_ALEN);
	memcpy(MLX5_ADDR_OF(ads, path, rgid_rip), &dest->dgid, sizeof(dest->dgid));
	MLX5_SET(ads, path, src_addr_index, dest->sgid_index);
	MLX5_SET(ads, path, hop_limit, dest->hop_limit);
	MLX5_SET(ads, path, flow_label, dest->flow_label);
	MLX5_SET(ads, path, tclass, dest->traffic_class);
	MLX5_SET(ads, path, eth_prio, dest->service_level & 7);
	if (attr->path.sgid->type == KEEL_GID_ROCE_V1)
		return;
	MLX5_SET(ads, path, dscp, dest->traffic_class >> 2);
	/* Both ends work out the same port, so the two directions hash alike. */
	MLX5_SET(ads, path, udp_sport,
		 rdma_get_udp_sport(dest->flow_label, qp->resource->number, attr->dest_qpn));
}

/* The widest operand that the card takes from a peer, where it has more than the standard's. */
static u32 atomic_mode(struct mlx5_core_dev *mdev)
{
	u32 sizes = MLX5_CAP_ATOMIC(mdev, atomic_size_qp) & GENMASK(MLX5_ATOMIC_MODE_256B, 0);

	if (MLX5_CAP_ATOMIC(mdev, atomic_operations) &
	    (MLX5_ATOMIC_OPS_EXTENDED_CMP_SWAP | MLX5_ATOMIC_OPS_EXTENDED_FETCH_ADD))
		return __fls(sizes);
	return MLX5_ATOMIC_MODE_IB_COMP;
}

static void set_access(const struct cx_qp *qp, void *qpc, const struct keel_qp_attr *attr)
{
	const struct cx_device *dev = cx_device_of(&qp->base.obj);
	/* The depth is a logarithm and cannot be 0, so a depth of 0 withholds the rights. */
	u32 answered = attr->max_dest_rd_atomic ? attr->access : 0;

	MLX5_SET(qpc, qpc, rwe, !!(attr->access & IB_UVERBS_ACCESS_REMOTE_WRITE));
	MLX5_SET(qpc, qpc, rre, !!(answered & IB_UVERBS_ACCESS_REMOTE_READ));
	/* librdmacm allows atomics wherever it allows reads, whatever the card has. */
	if ((answered & IB_UVERBS_ACCESS_REMOTE_ATOMIC) && dev->base.attr.atomics) {
		MLX5_SET(qpc, qpc, rae, 1);
		MLX5_SET(qpc, qpc, atomic_mode, atomic_mode(dev->mdev));
	}
}

static void set_sizes(const struct cx_qp *qp, void *qpc, const struct keel_qp_attr *attr, u32 mask)
{
	enum keel_mtu mtu = qp->base.config.type == KEEL_QP_GSI ? KEEL_MTU_256 : KEEL_MTU_4096;

	if (keel_qp_is_datagram(&qp->base)) {
		MLX5_SET(qpc, qpc, mtu, mtu);
		MLX5_SET(qpc, qpc, log_msg_max, ilog2(keel_mtu_bytes(mtu)));
	} else if (mask & KEEL_QP_MTU) {
		MLX5_SET(qpc, qpc, mtu, attr->mtu);
		MLX5_SET(qpc, qpc, log_msg_max, cx_cap(qp->resource->function, log_max_msg));
	}
}

/* A field is 0 unless this move sets its attribute. */
#define given(bit, value) (mask & (bit) ? (value) : 0)

static void set_attributes(const struct cx_qp *qp, void *qpc, const struct keel_qp_attr *attr,
			   u32 mask)
{
	void *path = MLX5_ADDR_OF(qpc, qpc, primary_address_path);

	set_sizes(qp, qpc, attr, mask);
	if (mask & (KEEL_QP_ACCESS | KEEL_QP_MAX_DEST_RD_ATOMIC))
		set_access(qp, qpc, attr);
	if (mask & KEEL_QP_PATH)
		set_path(qp, path, attr);
	if ((mask & (KEEL_QP_PORT | KEEL_QP_PATH)) || qp->base.config.type == KEEL_QP_GSI)
		MLX5_SET(ads, path, vhca_port_num, KEEL_PORT_NUMBER);

	MLX5_SET(qpc, qpc, log_ack_req_freq, CX_LOG_ACK_INTERVAL);
	MLX5_SET(ads, path, ack_timeout, given(KEEL_QP_TIMEOUT, attr->timeout));
	MLX5_SET(qpc, qpc, q_key, given(KEEL_QP_QKEY, attr->qkey));
	MLX5_SET(qpc, qpc, remote_qpn, given(KEEL_QP_DEST_QPN, attr->dest_qpn));
	MLX5_SET(qpc, qpc, next_rcv_psn, given(KEEL_QP_RQ_PSN, attr->rq_psn));
	MLX5_SET(qpc, qpc, next_send_psn, given(KEEL_QP_SQ_PSN, attr->sq_psn));
	MLX5_SET(qpc, qpc, retry_count, given(KEEL_QP_RETRY_CNT, attr->retry_cnt));
	MLX5_SET(qpc, qpc, rnr_retry, given(KEEL_QP_RNR_RETRY, attr->rnr_retry));
	MLX5_SET(qpc, qpc, min_rnr_nak, given(KEEL_QP_MIN_RNR_TIMER, attr->min_rnr_timer));
	MLX5_SET(qpc, qpc, log_sra_max,
		 given(KEEL_QP_MAX_RD_ATOMIC, order_base_2(attr->max_rd_atomic)));
	MLX5_SET(qpc, qpc, log_rra_max,
		 given(KEEL_QP_MAX_DEST_RD_ATOMIC, order_base_2(attr->max_dest_rd_atomic)));
}

/* All these commands have one layout. */
static int send_transition(struct cx_qp *qp, const struct transition *transition,
			   const struct keel_qp_attr *attr, u32 mask)
{
	struct cx_device *dev = cx_device_of(&qp->base.obj);
	u32 in[MLX5_ST_SZ_DW(rst2init_qp_in)] = {};
	void *qpc = MLX5_ADDR_OF(rst2init_qp_in, in, qpc);

	MLX5_SET(rst2init_qp_in, in, opcode, transition->opcode);
	MLX5_SET(rst2init_qp_in, in, qpn, qp->resource->number);
	MLX5_SET(rst2init_qp_in, in, opt_param_mask, options_for(qp, transition, mask));
	cx_qp_set_constants(qp, qpc);
	set_attributes(qp, qpc, attr, mask);
	if (transition->from == KEEL_QP_RESET) {
		/* Not when it is created: programs make QPs only to see what the device can do. */
		if (dev->lag_ports && qp->base.config.type != KEEL_QP_GSI)
			qp->affinity = cx_next_affinity(to_cx_context(qp->base.obj.ctx));
		MLX5_SET(qpc, qpc, counter_set_id, cx_qp_wanted_counters(qp));
		MLX5_SET(qpc, qpc, lag_tx_port_affinity, qp->affinity);
		MLX5_SET(qpc, qpc, rlky, cx_is_kernel_qp(qp));
		if (qp->receive_count)
			MLX5_SET64(qpc, qpc, dbr_addr, qp->resource->record_address);
	}
	return cx_explain(dev->function, mlx5_cmd_exec_in(dev->mdev, rst2init_qp, in), "move",
			  "a QP");
}

static int apply_transition(struct cx_qp *qp, const struct keel_qp_attr *attr, u32 mask)
{
	struct keel_qp_attr now = qp->base.attr;

	/* A failed send stops any QP but RC in SQE, and no event says so. */
	if (now.state == KEEL_QP_RTS && qp->base.config.type != KEEL_QP_RC)
		cx_query_qp(&qp->base, &now);

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from == now.state && transitions[i].to == attr->state)
			return send_transition(qp, &transitions[i], attr, mask);
	}
	return keel_refuse(attr->state == KEEL_QP_SQD ? -EOPNOTSUPP : -EINVAL,
			   "%s cannot move a QP from %s to %s", qp->base.obj.dev->name,
			   keel_qp_state_name(now.state), keel_qp_state_name(attr->state));
}

static int stop(struct cx_qp *qp, u16 opcode, const char *verb)
{
	if (!cx_is_client_qp(qp))
		return cx_explain(qp->resource->function, cx_resource_send(qp->resource, opcode),
				  verb, "a QP");
	cx_insist(cx_device_of(&qp->base.obj), qp->resource, opcode);
	qp->failed_at = jiffies;
	return 0;
}

int cx_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		 struct keel_udata *udata)
{
	struct cx_qp *qp = to_cx_qp(base);
	int err;

	if (udata && memchr_inv(udata->in, 0, udata->in_length))
		return keel_refuse(-EOPNOTSUPP, "a QP has no burst sizes or ECE options");

	if (attr->state == KEEL_QP_RESET)
		err = stop(qp, MLX5_CMD_OP_2RST_QP, "reset");
	else if (attr->state == KEEL_QP_ERROR)
		err = stop(qp, MLX5_CMD_OP_2ERR_QP, "flush");
	else
		err = apply_transition(qp, attr, mask);
	if (err)
		return err;

	if (base->attr.state == KEEL_QP_RESET && attr->state == KEEL_QP_INIT)
		cx_qp_counters_changed(qp);
	base->attr = *attr;
	if (attr->state == KEEL_QP_RESET && cx_is_kernel_qp(qp))
		cx_qp_rewind(qp);
	/* The move has happened, so if this fails the QP only counts in the wrong place. */
	cx_qp_follow_binding(qp);
	return 0;
}

/* If the firmware does not answer, @attr stays what the QP was last known to be. */
void cx_query_qp(struct keel_qp *base, struct keel_qp_attr *attr)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	u32 out[MLX5_ST_SZ_DW(query_qp_out)] = {};
	u32 in[MLX5_ST_SZ_DW(query_qp_in)] = {};
	const void *qpc = MLX5_ADDR_OF(query_qp_out, out, qpc);

	/* Before RTR nothing can have happened to it. */
	if (attr->state < KEEL_QP_RTR)
		return;
	MLX5_SET(query_qp_in, in, opcode, MLX5_CMD_OP_QUERY_QP);
	MLX5_SET(query_qp_in, in, qpn, to_cx_qp(base)->resource->number);
	if (cx_explain(dev->function, mlx5_cmd_exec_inout(dev->mdev, query_qp, in, out), "read",
		       "a QP"))
		return;

	attr->rq_psn = MLX5_GET(qpc, qpc, next_rcv_psn);
	attr->sq_psn = MLX5_GET(qpc, qpc, next_send_psn);
	if (MLX5_GET(qpc, qpc, state) == MLX5_QP_STATE_ERR)
		attr->state = KEEL_QP_ERROR;
	else if (MLX5_GET(qpc, qpc, state) == MLX5_QP_STATE_SQER)
		attr->state = KEEL_QP_SQE;
	WRITE_ONCE(base->attr.state, attr->state);
}
