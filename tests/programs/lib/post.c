// SPDX-License-Identifier: GPL-2.0
/* Work requests and their completions. */
#include <endian.h>

#include "pair.h"

static struct ibv_sge only_sge(const struct side *s, const struct request *r)
{
	return (struct ibv_sge){ (uintptr_t)s->mem + r->at, r->len, r->lkey ?: s->mr->lkey };
}

int post_request(struct side *s, struct request r)
{
	u64 remote = (uintptr_t)s->peer->mem + r.to;
	u32 rkey = r.rkey ?: s->peer->mr->rkey;
	struct ibv_sge sge = only_sge(s, &r);
	struct ibv_send_wr *bad, wr = {
		.wr_id = r.id,
		.sg_list = r.sge ?: &sge,
		.num_sge = r.sge ? r.sges : !!r.len,
		.opcode = r.op,
		.send_flags = r.flags | (r.unsignalled ? 0 : IBV_SEND_SIGNALED),
		.imm_data = htobe32(r.imm),
		.wr.rdma = { remote, rkey },
	};

	if (s->qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = r.ah ?: s->ah;
		wr.wr.ud.remote_qpn = r.qpn ?: s->peer->qp->qp_num;
		wr.wr.ud.remote_qkey = r.qkey ?: QKEY;
	} else if (r.op == IBV_WR_ATOMIC_CMP_AND_SWP || r.op == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic = (typeof(wr.wr.atomic)){ remote, r.operand, r.swap, rkey };
	} else if (r.op == IBV_WR_LOCAL_INV || r.op == IBV_WR_SEND_WITH_INV) {
		wr.invalidate_rkey = rkey;
	}
	return ibv_post_send(s->qp, &wr, &bad);
}

int post_receive(struct side *s, struct request r)
{
	struct ibv_sge sge = only_sge(s, &r);
	struct ibv_recv_wr *bad, wr = {
		.wr_id = r.id,
		.sg_list = r.sge ?: &sge,
		.num_sge = r.sge ? r.sges : !!r.len,
	};

	if (s->setup.srq)
		return ibv_post_srq_recv(s->setup.srq, &wr, &bad);
	return ibv_post_recv(s->qp, &wr, &bad);
}

struct ibv_wc next_wc(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (struct wait wait = NEW_WAIT; ibv_poll_cq(cq, 1, &wc) != 1;)
		keep_waiting("a completion", &wait);
	return wc;
}

struct ibv_wc take_wc(struct ibv_cq *cq, u64 id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_wc(cq);

	if (wc.wr_id != id || wc.status != status)
		fail("request %lu completed with '%s', expected %llu with '%s'", wc.wr_id,
		     ibv_wc_status_str(wc.status), id, ibv_wc_status_str(status));
	return wc;
}

/* Send a message each way, and poison the memory again. */
void check_works(struct pair *p)
{
	u32 grh = p->a.qp->qp_type == IBV_QPT_UD ? GRH : 0, len = grh ? MTU : 2 * MTU + 1;
	struct side *s = &p->a;

	for (int i = 0; i < 2; i++, s = s->peer) {
		fill_random(s->mem, len);
		post_recv(s->peer, .id = 0x600d, .len = grh + len);
		post(s, IBV_WR_SEND, .id = 0x600d, .len = len);
		sent(s, 0x600d);
		expect_eq(received(s->peer, 0x600d).byte_len, grh + len);
		expect_same(s->peer->mem + grh, s->mem, len);
	}
	poison(&p->a);
	poison(&p->b);
}
