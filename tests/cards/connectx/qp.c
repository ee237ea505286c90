// SPDX-License-Identifier: GPL-2.0
/* The commands for QPs and for shared receive queues, which firmware calls RMPs. */
#include "connectx.h"
#include "wqe.h"

enum { OWN_RQ, SHARED_RQ, NO_RQ = 3 };

#define MIGRATED	3

/* The bits of opt_param_mask. */
#define OPT_ALTERNATE	BIT(0)
#define OPT_READ	BIT(1)
#define OPT_ATOMIC	BIT(2)
#define OPT_WRITE	BIT(3)
#define OPT_PKEY	BIT(4)
#define OPT_QKEY	BIT(5)
#define OPT_RNR_TIMER	BIT(6)
#define OPT_MIGRATION	BIT(10)
#define OPT_AFFINITY	BIT(15)
#define OPT_PORT	BIT(16)
#define OPT_COUNTERS	BIT(25)
#define OPT_ACCESS	(OPT_READ | OPT_ATOMIC | OPT_WRITE)

#define QPC(name)	FIELD(qpc, name)
#define PATH(name)	FIELD(qpc, primary_address_path.name)

/* A transition takes a field if it is the one named here, or if it has the optional bit. */
static const struct parameter {
	struct field field;
	u16 opcode;
	u32 option;
} parameters[] = {
	{ PATH(pkey_index), MLX5_CMD_OP_RST2INIT_QP, OPT_PKEY },
	{ PATH(vhca_port_num), MLX5_CMD_OP_RST2INIT_QP, OPT_PORT },
	{ QPC(q_key), MLX5_CMD_OP_RST2INIT_QP, OPT_QKEY },
	{ QPC(rre), MLX5_CMD_OP_RST2INIT_QP, OPT_READ },
	{ QPC(rwe), MLX5_CMD_OP_RST2INIT_QP, OPT_WRITE },
	{ QPC(rae), MLX5_CMD_OP_RST2INIT_QP, OPT_ATOMIC },
	{ QPC(atomic_mode), MLX5_CMD_OP_RST2INIT_QP, OPT_ATOMIC },
	{ QPC(counter_set_id), MLX5_CMD_OP_RST2INIT_QP, OPT_COUNTERS },
	{ QPC(lag_tx_port_affinity), MLX5_CMD_OP_RST2INIT_QP, OPT_AFFINITY },
	{ QPC(mtu), MLX5_CMD_OP_INIT2RTR_QP },
	{ QPC(log_msg_max), MLX5_CMD_OP_INIT2RTR_QP },
	{ QPC(remote_qpn), MLX5_CMD_OP_INIT2RTR_QP },
	{ QPC(next_rcv_psn), MLX5_CMD_OP_INIT2RTR_QP },
	{ QPC(log_rra_max), MLX5_CMD_OP_INIT2RTR_QP },
	{ QPC(min_rnr_nak), MLX5_CMD_OP_INIT2RTR_QP, OPT_RNR_TIMER },
	{ PATH(src_addr_index), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(rgid_rip), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(rmac_47_32), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(rmac_31_0), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(udp_sport), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(hop_limit), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(tclass), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(dscp), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(ecn), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(flow_label), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(eth_prio), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(stat_rate), MLX5_CMD_OP_INIT2RTR_QP },
	{ PATH(ack_timeout), MLX5_CMD_OP_RTR2RTS_QP },
	{ QPC(next_send_psn), MLX5_CMD_OP_RTR2RTS_QP },
	{ QPC(retry_count), MLX5_CMD_OP_RTR2RTS_QP },
	{ QPC(rnr_retry), MLX5_CMD_OP_RTR2RTS_QP },
	{ QPC(log_sra_max), MLX5_CMD_OP_RTR2RTS_QP },
	{ QPC(log_ack_req_freq), MLX5_CMD_OP_RTR2RTS_QP },
	{}
};

/* The options are those that mlx5_ib may pass: for RC, of which UC has a part, and for UD. */
static const struct transition {
	u16 opcode;
	int from;		/* -1 for any */
	enum roce_state to;
	u32 connected, datagram;
} transitions[] = {
	{ MLX5_CMD_OP_RST2INIT_QP, ROCE_RESET, ROCE_INIT },
	{ MLX5_CMD_OP_INIT2INIT_QP, ROCE_INIT, ROCE_INIT,
	  OPT_ACCESS | OPT_PKEY | OPT_PORT, OPT_PKEY | OPT_QKEY | OPT_PORT },
	{ MLX5_CMD_OP_INIT2RTR_QP, ROCE_INIT, ROCE_RTR,
	  OPT_ACCESS | OPT_PKEY | OPT_ALTERNATE | OPT_AFFINITY, OPT_PKEY | OPT_QKEY },
	{ MLX5_CMD_OP_RTR2RTS_QP, ROCE_RTR, ROCE_RTS,
	  OPT_ACCESS | OPT_RNR_TIMER | OPT_MIGRATION | OPT_ALTERNATE, OPT_QKEY },
	{ MLX5_CMD_OP_RTS2RTS_QP, ROCE_RTS, ROCE_RTS,
	  OPT_ACCESS | OPT_RNR_TIMER | OPT_MIGRATION | OPT_ALTERNATE, OPT_QKEY },
	{ MLX5_CMD_OP_SQERR2RTS_QP, ROCE_SQ_ERROR, ROCE_RTS, OPT_ACCESS | OPT_RNR_TIMER, OPT_QKEY },
	{ MLX5_CMD_OP_2ERR_QP, -1, ROCE_ERROR },
	{ MLX5_CMD_OP_2RST_QP, -1, ROCE_RESET },
};

static void choose_transport(struct command *cmd, struct qp *qp, u32 service)
{
	qp->roce.number = qp->object.number;
	if (service == MLX5_QPC_ST_RC) {
		qp->roce.transport = ROCE_RC;
	} else if (service == MLX5_QPC_ST_UC) {
		qp->roce.transport = ROCE_UC;
	} else if (service == MLX5_QPC_ST_QP1) {
		qp->roce.transport = ROCE_UD;
		qp->roce.number = 1;
		if (expect(cmd, qp->privileged && !cmd->fn->fw.gsi))
			cmd->fn->fw.gsi = qp;
	} else {
		expect(cmd, service != MLX5_QPC_ST_REG_UMR || qp->privileged);
		expect(cmd, service == MLX5_QPC_ST_UD || service == MLX5_QPC_ST_REG_UMR);
		qp->roce.transport = ROCE_UD;
	}
}

/* The buffer holds the RQ and then the SQ; the record, a counter for each in that order. */
static void create_rings(struct command *cmd, struct qp *qp, const u8 *qpc)
{
	u64 record = record_at(cmd, GET(qpc, qpc, dbr_addr));
	u32 type = GET(qpc, qpc, rq_type), rmpn = GET(qpc, qpc, srqn_rmpn_xrqn);
	struct rmp *rmp = NULL;

	expect(cmd, type == OWN_RQ || type == SHARED_RQ || type == NO_RQ);
	if (type == SHARED_RQ || rmpn)
		rmp = object_hold(cmd, RMP, rmpn);
	if (type == SHARED_RQ)
		qp->rmp = rmp;
	qp->roce.shares_receives = qp->rmp;

	qp->rq = (struct ring){
		.area = &qp->area,
		.entries = type == OWN_RQ ? BIT(GET(qpc, qpc, log_rq_size)) : 0,
		.stride = SEGMENT << GET(qpc, qpc, log_rq_stride),
		.record = record,
	};
	qp->sq = (struct ring){
		.area = &qp->area,
		.start = qp->rq.entries * qp->rq.stride,
		.entries = GET(qpc, qpc, no_sq) ? 0 : BIT(GET(qpc, qpc, log_sq_size)),
		.stride = BLOCK,
		.record = record + 4,
	};
	expect(cmd, qp->rq.stride <= WQE_MAX / 2);
	expect(cmd, !qp->sq.entries || !(qp->sq.start % BLOCK));
	area_of_queue(cmd, &qp->area, AT(create_qp_in, cmd->in, pas), GET(qpc, qpc, log_page_size),
		      GET(qpc, qpc, page_offset), qp->sq.start + qp->sq.entries * BLOCK);
}

void create_qp(struct command *cmd)
{
	const u8 *qpc = AT(create_qp_in, cmd->in, qpc);
	u32 service = GET(qpc, qpc, st);
	struct qp *qp = cmd->object;

	qp->roce.port = &cmd->fn->roce;
	roce_qp_add(&qp->roce);
	memcpy(qp->context, qpc, sizeof(qp->context));
	qp->privileged = GET(qpc, qpc, rlky);
	qp->user_index = GET(qpc, qpc, user_index);
	qp->uar = GET(qpc, qpc, uar_page);
	qp->roce.unscattered = GET(qpc, qpc, cs_res) ? CQE_DATA_MAX : 0;
	choose_transport(cmd, qp, service);
	expect(cmd, GET(qpc, qpc, pm_state) == MIGRATED);
	expect(cmd, !GET(qpc, qpc, wq_signature));
	expect(cmd, qp->privileged || !GET(qpc, qpc, fre));
	expect(cmd, qp->roce.transport != ROCE_UD || !qp->roce.unscattered);

	object_hold(cmd, UAR, qp->uar);
	qp->send_cq = object_hold(cmd, CQ, GET(qpc, qpc, cqn_snd));
	qp->receive_cq = object_hold(cmd, CQ, GET(qpc, qpc, cqn_rcv));
	if (GET(qpc, qpc, xrcd))
		object_hold(cmd, XRCD, GET(qpc, qpc, xrcd));
	create_rings(cmd, qp, qpc);
	/* A QP for UMR gets its PD with its first transition. */
	if (service == MLX5_QPC_ST_REG_UMR)
		return;

	qp->pd = object_hold(cmd, PD, GET(qpc, qpc, pd));
	if (qp->pd && !qp->privileged) {
		require(cmd, !qp->pd->physical_keys, STATUS_BAD_PARAMETER,
			"a user's QP in a PD with a key to all memory");
		qp->counted = true;
		qp->pd->user_qps++;
	}
}

static void use_counters(struct qp *qp, struct counter_set *counters)
{
	if (qp->counters)
		qp->counters->object.users--;
	qp->counters = counters;
	if (counters)
		counters->object.users++;
}

void release_qp(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	roce_qp_remove(&qp->roce);
	use_counters(qp, NULL);
	if (qp->counted)
		qp->pd->user_qps--;
	if (object->fn->fw.gsi == qp)
		object->fn->fw.gsi = NULL;
}

static struct roce_path path_of(const struct function *fn, const u8 *qpc)
{
	const u8 *ads = AT(qpc, qpc, primary_address_path);
	struct roce_path path = {
		.slot = GET(ads, ads, src_addr_index),
		.priority = GET(ads, ads, eth_prio),
		.traffic_class = GET(ads, ads, dscp) << 2 | GET(ads, ads, ecn),
		.hop_limit = GET(ads, ads, hop_limit),
		.udp_port = GET(ads, ads, udp_sport),
		.flow_label = GET(ads, ads, flow_label),
	};

	if (fn->roce.gids[path.slot].v1)
		path.traffic_class = GET(ads, ads, tclass);
	memcpy(path.address, AT(ads, ads, rgid_rip), ROCE_GID_SIZE);
	memcpy(path.mac, AT(ads, ads, rmac_47_32), ETH_ALEN);
	return path;
}

bool path_suits(const struct roce_gid *gid, const struct roce_path *path)
{
	return gid->v1 || (path->udp_port >= FIRST_UDP_PORT &&
			   roce_is_ipv4(gid->address) == roce_is_ipv4(path->address));
}

static void check_ready(struct command *cmd, const struct qp *qp, const u8 *qpc)
{
	struct roce_path path = path_of(cmd->fn, qpc);
	const struct roce_gid *gid = &cmd->fn->roce.gids[path.slot];

	expect(cmd, GET(qpc, qpc, mtu) >= 1 && GET(qpc, qpc, mtu) <= 5);
	expect(cmd, GET(qpc, qpc, log_msg_max) && GET(qpc, qpc, log_msg_max) <= LOG_MAX_MESSAGE);
	if (qp->roce.transport == ROCE_UD)
		return;
	expect(cmd, cmd->fn->fw.roce);
	expect(cmd, GET(qpc, qpc, primary_address_path.vhca_port_num) == 1);
	expect(cmd, gid->valid && path_suits(gid, &path));
	expect(cmd, !all_zero(path.mac, ETH_ALEN));
}

static u32 allowed_options(const struct qp *qp, const struct transition *transition)
{
	u32 service = GET(qpc, qp->context, st);

	if (service == MLX5_QPC_ST_RC)
		return transition->connected;
	if (service == MLX5_QPC_ST_UC)
		return transition->connected & ~(OPT_READ | OPT_ATOMIC | OPT_RNR_TIMER);
	return service == MLX5_QPC_ST_UD ? transition->datagram : 0;
}

static void check_change(struct command *cmd, const struct transition *transition, const u8 *qpc,
			 u32 options)
{
	const struct qp *qp = cmd->object;

	require(cmd, !(options & ~allowed_options(qp, transition)), STATUS_BAD_PARAMETER,
		"opt_param_mask is %#x", options);
	expect(cmd, GET(qpc, qpc, st) == GET(qpc, qp->context, st));
	expect(cmd, GET(qpc, qpc, cqn_snd) == qp->send_cq->object.number);
	expect(cmd, GET(qpc, qpc, cqn_rcv) ==
		    (GET(qpc, qpc, st) == MLX5_QPC_ST_REG_UMR ? 0 : qp->receive_cq->object.number));
	expect(cmd, qp->pd && GET(qpc, qpc, pd) == qp->pd->object.number);
	expect(cmd, GET(qpc, qpc, lag_tx_port_affinity) <=
		    GET(cmd_hca_cap, cmd->fn->fw.caps[0], num_lag_ports));
	expect(cmd, qp->privileged || !GET(qpc, qpc, rlky));
	expect(cmd, !GET(qpc, qpc, primary_address_path.pkey_index));
	expect(cmd, GET(qpc, qpc, log_rra_max) <= LOG_MAX_READS);
	expect(cmd, GET(qpc, qpc, log_sra_max) <= LOG_MAX_READS);
	expect(cmd, !GET(qpc, qpc, rae) || GET(qpc, qpc, atomic_mode));
	if (transition->opcode == MLX5_CMD_OP_RST2INIT_QP || options & OPT_PORT)
		expect(cmd, GET(qpc, qpc, primary_address_path.vhca_port_num) == 1);
	if (transition->opcode == MLX5_CMD_OP_INIT2RTR_QP)
		check_ready(cmd, qp, qpc);
}

/* Hand the engine what the context now says. */
static void configure(struct qp *qp, u16 opcode)
{
	struct roce_qp *roce = &qp->roce;
	const u8 *qpc = qp->context;

	roce->path = path_of(qp->object.fn, qpc);
	roce->remote_qpn = GET(qpc, qpc, remote_qpn);
	roce->qkey = GET(qpc, qpc, q_key);
	roce->mtu = 128 << GET(qpc, qpc, mtu);
	roce->max_message = BIT(GET(qpc, qpc, log_msg_max));
	roce->access = GET(qpc, qpc, rre) * ROCE_MAY_READ | GET(qpc, qpc, rwe) * ROCE_MAY_WRITE |
		       GET(qpc, qpc, rae) * ROCE_MAY_ATOMIC;
	roce->timeout = GET(qpc, qpc, primary_address_path.ack_timeout);
	roce->retries = GET(qpc, qpc, retry_count);
	roce->rnr_retries = GET(qpc, qpc, rnr_retry);
	roce->rnr_timer = GET(qpc, qpc, min_rnr_nak);
	if (opcode == MLX5_CMD_OP_INIT2RTR_QP)
		roce->receive_psn = GET(qpc, qpc, next_rcv_psn);
	if (opcode == MLX5_CMD_OP_RTR2RTS_QP)
		roce->send_psn = GET(qpc, qpc, next_send_psn);
}

static void change(struct command *cmd, const struct transition *transition)
{
	const u8 *qpc = AT(rst2init_qp_in, cmd->in, qpc);
	u32 options = GET(rst2init_qp_in, cmd->in, opt_param_mask);
	u32 set = GET(qpc, qpc, counter_set_id);
	struct counter_set *counters = object_find(cmd->fn, COUNTER_SET, set);
	struct qp *qp = cmd->object;

	if (!qp->pd)
		qp->pd = object_hold(cmd, PD, GET(qpc, qpc, pd));
	/* To change only the counters, mlx5_ib leaves the rest of the context empty. */
	if (transition->opcode != MLX5_CMD_OP_RTS2RTS_QP || options != OPT_COUNTERS)
		check_change(cmd, transition, qpc, options);
	if (!require(cmd, !set || counters, STATUS_BAD_RESOURCE, "there is no set %#x", set))
		return;
	if (transition->opcode == MLX5_CMD_OP_RST2INIT_QP || options & OPT_COUNTERS)
		use_counters(qp, counters);
	for (const struct parameter *parameter = parameters; parameter->opcode; parameter++)
		if (parameter->opcode == transition->opcode || parameter->option & options)
			copy_field(qp->context, qpc, parameter->field);
	configure(qp, transition->opcode);
}

void modify_qp(struct command *cmd)
{
	const struct transition *transition = transitions;
	struct qp *qp = cmd->object;

	while (transition->opcode != GET(nop_in, cmd->in, opcode))
		transition++;

	if (transition->from == qp->roce.state) {
		change(cmd, transition);
	} else if (transition->from >= 0) {
		/* The card fails a QP without asking, so a driver may not know. */
		if (qp->roce.state >= ROCE_SQ_ERROR)
			cmd->status = STATUS_BAD_QP_STATE;
		require(cmd, false, STATUS_BAD_QP_STATE, "the QP is in state %u", qp->roce.state);
	}
	if (cmd->status)
		return;

	if (transition->to == ROCE_RESET) {
		qp->needs_fence = false;
		qp->sq.posted = 0;
		qp->sq.taken = 0;
		qp->rq.posted = 0;
		qp->rq.taken = 0;
	}
	roce_set_state(&qp->roce, transition->to);
	roce_doorbell(&qp->roce);
}

void query_qp(struct command *cmd)
{
	static const u8 states[] = {
		[ROCE_RESET] = MLX5_QPC_STATE_RST,
		[ROCE_INIT] = MLX5_QPC_STATE_INIT,
		[ROCE_RTR] = MLX5_QPC_STATE_RTR,
		[ROCE_RTS] = MLX5_QPC_STATE_RTS,
		[ROCE_SQ_ERROR] = MLX5_QPC_STATE_SQER,
		[ROCE_ERROR] = MLX5_QPC_STATE_ERR,
	};
	u8 *qpc = AT(query_qp_out, cmd->out, qpc);
	const struct qp *qp = cmd->object;

	memcpy(qpc, qp->context, sizeof(qp->context));
	SET(qpc, qpc, state, states[qp->roce.state]);
	SET(qpc, qpc, next_send_psn, qp->roce.send_psn);
	SET(qpc, qpc, next_rcv_psn, qp->roce.receive_psn);
	SET(qpc, qpc, hw_sq_wqebb_counter, qp->sq.taken);
	SET(qpc, qpc, sw_sq_wqebb_counter, qp->sq.posted);
	SET(qpc, qpc, hw_rq_counter, qp->rq.taken);
	SET(qpc, qpc, sw_rq_counter, qp->rq.posted);
}

void attach_to_group(struct command *cmd)
{
	struct qp *qp = cmd->object;

	if (expect(cmd, qp->roce.transport == ROCE_UD))
		roce_join(&qp->roce, AT(attach_to_mcg_in, cmd->in, multicast_gid));
}

void detach_from_group(struct command *cmd)
{
	struct qp *qp = cmd->object;

	require(cmd, roce_leave(&qp->roce, AT(detach_from_mcg_in, cmd->in, multicast_gid)),
		STATUS_BAD_RESOURCE_STATE, "the QP is not in the group");
}

/* Each WQE starts with a segment that links it to the next. */
void create_rmp(struct command *cmd)
{
	const u8 *rmpc = AT(create_rmp_in, cmd->in, ctx), *wq = AT(rmpc, rmpc, wq);
	struct rmp *rmp = cmd->object;

	memcpy(rmp->context, rmpc, sizeof(rmp->context));
	expect(cmd, GET(rmpc, rmpc, state) == MLX5_RMPC_STATE_RDY);
	expect(cmd, GET(wq, wq, wq_type) == MLX5_WQ_TYPE_LINKED_LIST);
	rmp->pd = object_hold(cmd, PD, GET(wq, wq, pd));
	rmp->limit = GET(wq, wq, lwm);
	ring_init(cmd, &rmp->ring, &rmp->area, wq);
	expect(cmd, rmp->ring.stride >= 2 * SEGMENT && rmp->ring.stride <= WQE_MAX / 2);
}

void modify_rmp(struct command *cmd)
{
	u32 limit = GET(modify_rmp_in, cmd->in, ctx.wq.lwm);
	struct rmp *rmp = cmd->object;

	expect(cmd, GET(modify_rmp_in, cmd->in, rmp_state) == MLX5_RMPC_STATE_RDY);
	expect(cmd, GET(modify_rmp_in, cmd->in, ctx.state) == MLX5_RMPC_STATE_RDY);
	if (expect(cmd, limit < rmp->ring.entries) && GET(modify_rmp_in, cmd->in, bitmask.lwm))
		rmp->limit = limit;
}

void query_rmp(struct command *cmd)
{
	struct rmp *rmp = cmd->object;

	SET(rmpc, rmp->context, wq.lwm, rmp->limit);
	memcpy(AT(query_rmp_out, cmd->out, rmp_context), rmp->context, sizeof(rmp->context));
}

void query_counter_set(struct command *cmd)
{
	struct counter_set *counters = cmd->object;

	memcpy(cmd->out, counters->values, sizeof(counters->values));
	if (GET(query_q_counter_in, cmd->in, clear))
		memset(counters->values, 0, sizeof(counters->values));
}
