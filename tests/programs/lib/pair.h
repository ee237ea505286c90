/* SPDX-License-Identifier: GPL-2.0 */
/* A pair of QPs, one at each end, with their queues and memory. */
#ifndef TESTS_PAIR_H
#define TESTS_PAIR_H

#include "end.h"

#define ACCESS_REMOTE	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL	(ACCESS_REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
#define MTU		1024
#define GRH		40
#define QKEY		0x1234abcd
#define POISON		0xa5
#define GUARD		(PAGE - 24)	/* of poison, at each end of a side's memory */

/* What is left 0 gets a default. */
struct setup {
	enum ibv_qp_type type;		/* RC */
	size_t size;			/* of each side's memory: 16 KiB */
	u32 depth, sges, inline_size;	/* 32, 4, 64 */
	u32 cqe;			/* of the send CQ: enough */
	u32 psn;
	enum ibv_mtu mtu;		/* 1024 */
	u8 timeout;			/* about a second */
	u8 retries, rnr_retries;	/* 7, and for ever */
	u8 reads;			/* outstanding at once: 4 */
	int denied;			/* QP access flags to leave out */
	bool signal_all, channel;
	struct ibv_srq *srq;		/* for side b */
	bool unconnected;		/* leave the QPs in RESET */
};

struct side {
	struct end *end;
	struct side *peer;
	struct setup setup;
	struct ibv_comp_channel *channel;	/* of recv_cq */
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct rdma_cm_id *id;			/* on iWARP */
	struct ibv_ah *ah;			/* of the peer, for UD */
	struct ibv_mr *mr;
	u8 *mem;	/* poisoned, not page aligned, and with poison on both sides */
};

struct pair {
	struct side a, b;
};

#define new_pair(...)	marked(create_pair((struct setup){ __VA_ARGS__ }))

struct pair *create_pair(struct setup setup);
void destroy_pair(struct pair *p);
void create_side(struct side *s, struct end *end, struct side *peer, struct setup setup);
void destroy_side(struct side *s);
struct ibv_srq *create_srq(struct end *end, u32 depth);
struct ibv_ah_attr path_to(const struct end *from, union ibv_gid to);

/* The attributes, and their mask, that the step up to @state requires. */
int step_mask(enum ibv_qp_type type, enum ibv_qp_state state);
int step_attr(const struct side *s, enum ibv_qp_state state, struct ibv_qp_attr *attr);
void bring_up(struct side *s, enum ibv_qp_state last);
void connect_again(struct pair *p);
int set_state(struct side *s, enum ibv_qp_state state);
struct ibv_qp_attr query_qp(struct side *s);

#define state_of(s)	(query_qp(s).qp_state)

/* A work request. Offsets count from the side's memory, and keys default to its MR's. */
struct request {
	enum ibv_wr_opcode op;
	u64 id;
	long at, to;			/* local and remote offset */
	u32 len, lkey, rkey, imm;
	struct ibv_sge *sge;		/* instead of at, len and lkey */
	int sges, flags;
	bool unsignalled;
	u64 operand, swap;
	struct ibv_ah *ah;
	u32 qpn, qkey;
};

int post_request(struct side *s, struct request r);
int post_receive(struct side *s, struct request r);

#define try_post(s, opcode, ...) post_request(s, (struct request){ .op = opcode, __VA_ARGS__ })
#define post(...)		expect_ok(try_post(__VA_ARGS__))
#define post_recv(s, ...)	expect_ok(post_receive(s, (struct request){ __VA_ARGS__ }))

struct ibv_wc next_wc(struct ibv_cq *cq);
struct ibv_wc take_wc(struct ibv_cq *cq, u64 id, enum ibv_wc_status status);

#define expect_send(s, id, status)	marked(take_wc((s)->send_cq, id, status))
#define expect_recv(s, id, status)	marked(take_wc((s)->recv_cq, id, status))
#define sent(s, id)			expect_send(s, id, IBV_WC_SUCCESS)
#define received(s, id)			expect_recv(s, id, IBV_WC_SUCCESS)
#define expect_empty(cq)		expect_ok(ibv_poll_cq(cq, 1, &(struct ibv_wc){}))

void poison(struct side *s);
void check_same(const void *actual, const void *expected, size_t len);
void check_only_touched(const struct side *s, size_t at, size_t len);
void check_works(struct pair *p);
bool has_landed(const struct pair *p, size_t len);

#define expect_same(...)		marked(check_same(__VA_ARGS__))
#define expect_only_touched(...)	marked(check_only_touched(__VA_ARGS__))
#define expect_untouched(s)		expect_only_touched(s, 0, 0)
#define expect_works(p)			marked(check_works(p))

#endif
