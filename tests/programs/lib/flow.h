/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow: a stream of checked messages from a sending host to a receiving one, over a pair
 * of QPs or a TCP connection. The data of a read goes that way too, so its requester is
 * the receiver. Nothing here blocks once a flow is open.
 */
#ifndef TESTS_FLOW_H
#define TESTS_FLOW_H

#include <libkeel.h>

#include "pair.h"

#define MAX_FLOWS	1024

enum transport { OVER_RC, OVER_UC, OVER_UD, OVER_RU, OVER_TCP };

struct flow_kind {
	const char *name;
	enum transport transport;
	enum ibv_wr_opcode op;
};

struct flow_options {
	u32 size, depth;
	u32 max_rd_atomic, timeout, retry_cnt;
	u32 traffic_class;
	u32 kbit;		/* the pace of a UC or UD flow, which has nothing to hold it back */
};

struct host {
	struct end end;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;	/* of all its QPs */
	struct ibv_mr *pattern;
	struct keel_job *job;
	struct keel_job_key *key;
};

struct flow_end {
	struct host *host;
	struct ibv_qp *qp;
	struct keel_qp *ru;
	struct ibv_ah *ah;
	int socket;
};

struct flow {
	const struct flow_kind *kind;
	const struct flow_options *options;
	u32 index, size;
	struct flow_end from, to;
	struct ibv_mr *buffers;		/* at the receiver */
	struct slot *slots;		/* the requests, and then the receives */
	u32 slot_count;
	u64 *recent;			/* for RU sends: which messages have come */

	u32 posted, completed, delivered;	/* messages */
	u32 newest;			/* one more than the highest number delivered */
	u64 written, read;		/* bytes, of TCP */
	double due;			/* when a paced flow sends next */
	double last_delivery, longest_pause;

	bool stopped;			/* it posts no more */
	double orphaned, died;		/* when its responder went, and when it learnt that */
};

const struct flow_kind *find_flow_kind(const char *name);
void open_host(struct host *host, const struct flow_options *options, u32 flows);
void open_flow(struct flow *flow, struct host *from, struct host *to);
void start_flow(struct flow *flow);
void orphan_flow(struct flow *flow);

/* Call these when a host's channel, or a socket of a flow, is ready, or a flow is due. */
void serve_host(struct host *host);
void serve_tcp(struct flow *flow);
void serve_paced(struct flow *flow);

void note_pause(struct flow *flow);
u64 flow_progress(const struct flow *flow);
bool flow_drained(const struct flow *flow);

static inline bool is_paced(const struct flow *flow)
{
	return flow->kind->transport == OVER_UC || flow->kind->transport == OVER_UD;
}

#endif
