// SPDX-License-Identifier: GPL-2.0
/* The commands for QPs and SRQs. */
#include "board/inet.h"
#include "broadcom.h"

enum { TYPE_RC = 2, TYPE_UD = 4, TYPE_GSI = 7 };
enum { STATE_RESET, STATE_INIT, STATE_RTR, STATE_RTS, STATE_ERROR = 6, STATES };
enum { LOCAL_WRITE = 1, REMOTE_WRITE = 2, REMOTE_READ = 4, REMOTE_ATOMIC = 8 };

#define COUNTS_REQUESTS	0x80
#define KNOWN_FLAGS	0x8f
#define MTU_4096	4

enum {
	STATE = BIT(0), ACCESS = BIT(2), PKEY = BIT(3), QKEY = BIT(4), DGID = BIT(5),
	FLOW_LABEL = BIT(6), SGID = BIT(7), HOP_LIMIT = BIT(8), TRAFFIC_CLASS = BIT(9),
	DEST_MAC = BIT(10), MTU = BIT(12), TIMEOUT = BIT(13), RETRIES = BIT(14),
	RNR_RETRIES = BIT(15), RQ_PSN = BIT(16), ORRQ = BIT(17), RNR_TIMER = BIT(18),
	SQ_PSN = BIT(19), IRRQ = BIT(20), DEST_QP = BIT(26), SOURCE_MAC = BIT(27),
	VLAN = BIT(28), DSCP = BIT(31),
	PATH = DGID | FLOW_LABEL | SGID | HOP_LIMIT | TRAFFIC_CLASS | DEST_MAC,
};

static const struct transition {
	bool allowed;
	u32 needs, rc_needs, forbids;
} transitions[STATES][STATES] = {
	[STATE_RESET][STATE_INIT] = { true, PKEY, ACCESS },
	[STATE_INIT][STATE_INIT] = { true },
	[STATE_INIT][STATE_RTR] = { true, MTU | SGID, PATH | DEST_QP | RQ_PSN | IRRQ | RNR_TIMER,
				    SOURCE_MAC },
	[STATE_RTR][STATE_RTS] = { true, SQ_PSN, TIMEOUT | RETRIES | RNR_RETRIES | ORRQ,
				   PATH | MTU | PKEY | RQ_PSN | RNR_TIMER | IRRQ | DEST_QP },
	[STATE_RTS][STATE_RTS] = { true },
};

static const enum roce_state engine_states[STATES] = {
	[STATE_INIT] = ROCE_INIT, [STATE_RTR] = ROCE_RTR, [STATE_RTS] = ROCE_RTS,
	[STATE_ERROR] = ROCE_ERROR,
};

static void create_rings(struct command *cmd, struct qp *qp)
{
	const struct cmdq_create_qp *in = cmd->in;
	size_t row = qp->resends_by_message ? sizeof(struct sq_msn_search) :
					      sizeof(struct sq_psn_search_ext);
	u64 table = in->type == TYPE_RC ? in->sq_size * row : 0;

	expect(cmd, in->sq_size > SQ_SPARE && in->sq_size <= MAX_QUEUE);
	expect(cmd, in->sq_fwo_sq_sge <= WQE_SGES);
	qp->sq = (struct ring){ .entries = in->sq_size, .stride = WQE_SIZE };
	ring_init(cmd, &qp->sq, in->sq_pbl, in->sq_pg_size_sq_lvl & 0xf, in->sq_pg_size_sq_lvl >> 4,
		  table);

	if (in->qp_flags & QP_USES_SRQ) {
		qp->srq = object_hold(cmd, SRQ, in->srq_cid);
		return;
	}
	/* The number of entries in a list is what tells the card the size of a receive. */
	expect(cmd, in->rq_fwo_rq_sge == WQE_SGES && in->rq_size <= MAX_QUEUE);
	qp->rq = (struct ring){ .entries = in->rq_size, .stride = WQE_SIZE };
	ring_init(cmd, &qp->rq, in->rq_pbl, in->rq_pg_size_rq_lvl & 0xf, in->rq_pg_size_rq_lvl >> 4,
		  0);
}

void create_qp(struct command *cmd)
{
	const struct cmdq_create_qp *in = cmd->in;
	struct qp *qp = object_make(cmd, QP);

	if (!qp)
		return;
	if (in->type == TYPE_GSI && expect(cmd, !object_find(cmd->fn, QP, 1) && !in->dpi))
		object_renumber(cmd, 1);
	qp->made = *in;
	qp->resends_by_message = cmd->fn->resends_by_message;
	qp->context.tos_dscp_tos_ecn = cmd->fn->dscp << 2;
	qp->roce = (struct roce_qp){
		.port = &cmd->fn->roce,
		.transport = in->type == TYPE_RC ? ROCE_RC : ROCE_UD,
		.number = cmd->id,
		.max_message = BIT(31),
		.shares_receives = in->qp_flags & QP_USES_SRQ,
	};
	roce_qp_add(&qp->roce);

	expect(cmd, in->type == TYPE_RC || in->type == TYPE_UD || in->type == TYPE_GSI);
	expect(cmd, !(in->qp_flags & ~KNOWN_FLAGS) && in->dpi < DOORBELL_PAGES);
	if (in->qp_flags & COUNTS_REQUESTS)
		expect(cmd, is_current(cmd->fn) && !cmd->fn->is_virtual);
	expect(cmd, in->type != TYPE_RC || (in->irrq_addr && in->orrq_addr));
	expect(cmd, !((in->irrq_addr | in->orrq_addr) % BIT(PAGE_BITS)));
	qp->send_cq = object_hold(cmd, CQ, in->scq_cid);
	qp->receive_cq = object_hold(cmd, CQ, in->rcq_cid);
	create_rings(cmd, qp);
}

void release_qp(struct object *object)
{
	roce_qp_remove(&((struct qp *)object)->roce);
}

static u8 state_of(const struct qp *qp)
{
	return qp->roce.state == ROCE_ERROR ? STATE_ERROR : qp->context.en_sqd_async_notify_state;
}

static void check_transition(struct command *cmd, const struct qp *qp, u8 to)
{
	const struct cmdq_modify_qp *in = cmd->in;
	const struct transition *step = &transitions[state_of(qp)][to];
	u32 needs = step->needs | (qp->roce.transport == ROCE_RC ? step->rc_needs : 0);

	if (cmd->fn->fw.roce.quick_transitions && to != state_of(qp) && to >= STATE_RTR)
		needs |= (qp->roce.transport == ROCE_RC ? ACCESS : QKEY) |
			 (to == STATE_RTR ? PKEY : 0);

	/* A driver cannot know that the QP has just failed. */
	cmd->failed |= qp->roce.state == ROCE_ERROR;
	require(cmd, step->allowed, "from state %u to %u", state_of(qp), to);
	require(cmd, !(needs & ~in->modify_mask), "the mask lacks %#x", needs & ~in->modify_mask);
	require(cmd, !(step->forbids & in->modify_mask), "the mask has %#x",
		step->forbids & in->modify_mask);
}

static enum network network_of(const struct cmdq_modify_qp *in)
{
	return in->network_type_en_sqd_async_notify_new_state >> 6;
}

/* The GID decides a frame's VLAN. Linux 6.12 gives 0 here, and later ones what the GID has. */
static void check_vlan(struct command *cmd)
{
	const struct cmdq_modify_qp *in = cmd->in;
	const struct roce_gid *gid = &cmd->fn->roce.gids[gid_slot(in->sgid_index, NETWORK_V1)];
	u16 vlan = in->vlan_pcp_vlan_dei_vlan_id & VLAN_VID_MASK;

	expect(cmd, !vlan || vlan == (gid->tagged ? gid->vlan : VLAN_VID_MASK));
}

/* The read queues are given in entries: n + 1 outbound and 2n + 2 inbound, for n from 1. */
static void check_values(struct command *cmd, const struct qp *qp, u8 to)
{
	const struct cmdq_modify_qp *in = cmd->in;
	u32 mask = in->modify_mask;

	expect(cmd, !(mask & PKEY) || in->pkey == ROCE_PKEY);
	expect(cmd, !(mask & MTU) || in->path_mtu_pingpong_push_enable >> 4 <= MTU_4096);
	if (qp->roce.transport != ROCE_RC)
		return;
	expect(cmd, !(mask & ACCESS) || in->access & LOCAL_WRITE);
	if (mask & ORRQ)
		expect(cmd, in->max_rd_atomic >= 2 && in->max_rd_atomic <= MAX_READS + 1);
	if (mask & IRRQ)
		expect(cmd, in->max_dest_rd_atomic >= 4 && !(in->max_dest_rd_atomic % 2));
	if (mask & VLAN)
		check_vlan(cmd);
	if (mask & DGID)
		path_check(cmd, in->sgid_index, (const u8 *)in->dgid, network_of(in));
	else if (to == STATE_RTS)
		expect(cmd, network_of(in) == qp->network);
}

static void keep_path(struct creq_query_qp_resp_sb *context, const struct cmdq_modify_qp *in)
{
	if (in->modify_mask & DGID)
		memcpy(context->dgid, in->dgid, sizeof(context->dgid));
	if (in->modify_mask & DEST_MAC)
		memcpy(context->dest_mac, in->dest_mac, sizeof(context->dest_mac));
	if (in->modify_mask & SGID)
		context->sgid_index = in->sgid_index;
	if (in->modify_mask & FLOW_LABEL)
		context->flow_label = in->flow_label;
	if (in->modify_mask & HOP_LIMIT)
		context->hop_limit = in->hop_limit;
	if (in->modify_mask & TRAFFIC_CLASS)
		context->traffic_class = in->traffic_class;
	if (in->modify_mask & DSCP)
		context->tos_dscp_tos_ecn = in->tos_dscp_tos_ecn & ~ECN_BITS;
	if (in->modify_mask & VLAN)
		context->vlan_pcp_vlan_dei_vlan_id = in->vlan_pcp_vlan_dei_vlan_id;
	if (in->modify_mask & MTU)
		context->path_mtu_dest_vlan_id = in->path_mtu_pingpong_push_enable >> 4 << 12;
}

static void keep_transport(struct creq_query_qp_resp_sb *context, const struct cmdq_modify_qp *in)
{
	if (in->modify_mask & ACCESS)
		context->access = in->access;
	if (in->modify_mask & PKEY)
		context->pkey = in->pkey;
	if (in->modify_mask & QKEY)
		context->qkey = in->qkey;
	if (in->modify_mask & DEST_QP)
		context->dest_qp_id = in->dest_qp_id;
	if (in->modify_mask & TIMEOUT)
		context->timeout = in->timeout;
	if (in->modify_mask & RETRIES)
		context->retry_cnt = in->retry_cnt;
	if (in->modify_mask & RNR_RETRIES)
		context->rnr_retry = in->rnr_retry;
	if (in->modify_mask & RNR_TIMER)
		context->min_rnr_timer = in->min_rnr_timer;
	if (in->modify_mask & ORRQ)
		context->max_rd_atomic = in->max_rd_atomic;
	if (in->modify_mask & IRRQ)
		context->max_dest_rd_atomic = in->max_dest_rd_atomic;
}

/* A path's traffic class is only a DSCP. Where it is 0, the QP's own holds. */
static void program_engine(struct qp *qp)
{
	const struct creq_query_qp_resp_sb *context = &qp->context;
	u8 tos = (u8)(context->traffic_class << 2) ?: context->tos_dscp_tos_ecn;
	struct roce_qp *roce = &qp->roce;

	roce->access = (context->access & REMOTE_WRITE ? ROCE_MAY_WRITE : 0) |
		       (context->access & REMOTE_READ ? ROCE_MAY_READ : 0) |
		       (context->access & REMOTE_ATOMIC ? ROCE_MAY_ATOMIC : 0);
	roce->qkey = context->qkey;
	roce->remote_qpn = context->dest_qp_id;
	roce->mtu = 256 << (context->path_mtu_dest_vlan_id >> 12);
	roce->timeout = context->timeout;
	roce->retries = context->retry_cnt;
	roce->rnr_retries = context->rnr_retry;
	roce->rnr_timer = context->min_rnr_timer;
	roce->path = (struct roce_path){
		.slot = gid_slot(context->sgid_index, qp->network),
		.priority = context->vlan_pcp_vlan_dei_vlan_id >> PRIORITY_SHIFT,
		.traffic_class = tos | qp->object.fn->fw.roce.ecn,
		.hop_limit = context->hop_limit,
		.udp_port = UDP_PORT | qp->object.id,
		.flow_label = context->flow_label,
	};
	memcpy(roce->path.address, context->dgid, ROCE_GID_SIZE);
	memcpy(roce->path.mac, context->dest_mac, ETH_ALEN);
}

static void rewind_qp(struct qp *qp)
{
	qp->sq.produced = 0;
	qp->sq.consumed = 0;
	qp->rq.produced = 0;
	qp->rq.consumed = 0;
	qp->visible = 0;
	qp->finished = 0;
	qp->messages = 0;
}

void modify_qp(struct command *cmd)
{
	const struct cmdq_modify_qp *in = cmd->in;
	struct qp *qp = object_named(cmd, QP, in->qp_cid);
	u8 to = in->network_type_en_sqd_async_notify_new_state & 0xf;

	if (!qp)
		return;
	if (!(in->modify_mask & STATE))
		to = state_of(qp);
	if (expect(cmd, to < STATES) && to != STATE_RESET && to != STATE_ERROR)
		check_transition(cmd, qp, to);
	check_values(cmd, qp, to);
	if (cmd->failed)
		return;

	if (in->modify_mask & DGID)
		qp->network = network_of(in);
	keep_path(&qp->context, in);
	keep_transport(&qp->context, in);
	if (in->modify_mask & RQ_PSN)
		qp->roce.receive_psn = in->rq_psn;
	if (in->modify_mask & SQ_PSN)
		qp->roce.send_psn = in->sq_psn;
	qp->context.en_sqd_async_notify_state = to;
	program_engine(qp);
	roce_set_state(&qp->roce, engine_states[to]);
	if (to == STATE_RESET)
		rewind_qp(qp);
}

void query_qp(struct command *cmd)
{
	struct qp *qp = object_named(cmd, QP, ((const struct cmdq_query_qp *)cmd->in)->qp_cid);
	struct creq_query_qp_resp_sb *out = cmd->out;

	if (!qp)
		return;
	*out = qp->context;
	out->xid = cmd->id;
	out->en_sqd_async_notify_state = state_of(qp);
	out->sq_psn = qp->roce.send_psn & 0xffffff;
	out->rq_psn = qp->roce.receive_psn & 0xffffff;
	out->sq_size = qp->sq.entries;
	out->rq_size = qp->rq.entries;
	out->sq_sge = qp->made.sq_fwo_sq_sge;
	out->rq_sge = qp->made.rq_fwo_rq_sge;
	out->max_inline_data = WQE_SGES * SLOT;
}

void create_srq(struct command *cmd)
{
	const struct cmdq_create_srq *in = cmd->in;
	struct srq *srq = object_make(cmd, SRQ);

	if (!srq)
		return;
	srq->handle = in->srq_handle;
	srq->page = in->dpi;
	srq->pd = in->pd_id;
	srq->nq = object_hold(cmd, NQ, in->eventq_id);
	srq->ring = (struct ring){ .entries = in->srq_size, .stride = WQE_SIZE };
	expect(cmd, srq->nq != cmd->fn->fw.creq && srq->nq != cmd->fn->fw.events);
	expect(cmd, in->dpi < DOORBELL_PAGES && in->srq_size <= MAX_QUEUE && !in->srq_fwo);
	ring_init(cmd, &srq->ring, in->pbl, in->pg_size_lvl & 3, in->pg_size_lvl >> 2, 0);
}

void query_srq(struct command *cmd)
{
	struct srq *srq = object_named(cmd, SRQ, ((const struct cmdq_query_srq *)cmd->in)->srq_cid);

	if (srq)
		*(struct creq_query_srq_resp_sb *)cmd->out =
			(struct creq_query_srq_resp_sb){ .xid = cmd->id, .srq_limit = srq->limit };
}
