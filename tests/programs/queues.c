// SPDX-License-Identifier: GPL-2.0
/* The life of CQs, SRQs and QPs: resizing, states, events and destruction. */
#include "lib/nldev.h"
#include "lib/pair.h"

/* Send message @id, 8 bytes, into whichever receive is next. */
static void send_number(struct pair *p, u64 id)
{
	memcpy(p->a.mem, &id, 8);
	post(&p->a, IBV_WR_SEND, .id = id, .len = 8);
	sent(&p->a, id);
}

/* Leave a send outstanding: the peer has no receive for it. */
static void stall(struct pair *p, u64 id)
{
	u64 naks = counter(&end_a, "rcvd_rnr_err");

	post(&p->a, IBV_WR_SEND, .id = id, .len = 8);
	wait_until(counter(&end_a, "rcvd_rnr_err") > naks);
}

static void cq_resize(void)
{
	struct pair *p = new_pair(.depth = 8);
	int next = 0;

	/* After the first ten have gone, the entries straddle the end of the ring. */
	for (int i = 0; i < 20; i++) {
		post_recv(&p->b, .id = i, .len = 8);
		send_number(p, i);
		if (i < 10)
			received(&p->b, next++);
	}
	expect_eq(ibv_resize_cq(p->b.recv_cq, 2), EINVAL);
	expect_ok(ibv_resize_cq(p->b.recv_cq, 100));
	expect(p->b.recv_cq->cqe >= 100);
	for (int i = 20; i < 50; i++) {
		post_recv(&p->b, .id = i, .len = 8);
		send_number(p, i);
	}
	while (next < 45)
		received(&p->b, next++);
	expect_ok(ibv_resize_cq(p->b.recv_cq, 5));
	while (next < 50)
		received(&p->b, next++);
	expect_works(p);
}

static void cq_overrun(void)
{
	struct pair *p = new_pair(.cqe = 3);
	int room = p->a.send_cq->cqe;

	for (int i = 0; i <= room; i++)
		post(&p->a, IBV_WR_RDMA_WRITE, .id = i, .len = 8);
	expect_event(&end_a, IBV_EVENT_CQ_ERR, p->a.send_cq);
	for (int i = 0; i < room; i++)
		sent(&p->a, i);
	expect(!on_keel() || counter(&end_a, "cq_overruns"));
	destroy_pair(p);
	expect_works(new_pair());
}

static void srq_is_shared(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 8);
	struct pair *pairs[] = {
		new_pair(.srq = srq),
		new_pair(.srq = srq, .type = IBV_QPT_UD),
		new_pair(.srq = srq),
	};
	struct side *owner = &pairs[0]->b;

	for (int i = 0; i < 6; i++)
		post_recv(owner, .id = i, .at = 64 * i, .len = 64);
	for (u64 i = 0; i < 6; i++) {
		struct pair *p = pairs[i % 3];

		send_number(p, i);
		expect_eq(received(&p->b, i).qp_num, p->b.qp->qp_num);
		expect_same(owner->mem + 64 * i + (p->b.ah ? GRH : 0), &i, 8);
	}

	stall(pairs[2], 6);
	post_recv(owner, .id = 6, .len = 8);
	received(&pairs[2]->b, 6);
}

static void srq_limit(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 8);
	struct ibv_srq_attr attr = { .srq_limit = 3 };
	struct pair *p = new_pair(.srq = srq);

	for (int i = 0; i < 5; i++)
		post_recv(&p->b, .id = i, .len = 8);
	expect_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	for (int left = 4; left >= 0; left--) {
		note("%d left", left);
		send_number(p, 0);
		received(&p->b, 4 - left);
		if (left == 2)
			expect_event(&end_b, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
		expect_no_event(&end_b);
		expect_ok(ibv_query_srq(srq, &attr));
		expect_eq(attr.srq_limit, left > 2 ? 3 : 0);
	}
	attr.srq_limit = attr.max_wr + 1;
	expect_eq(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), EINVAL);
}

static void srq_resize(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 7);
	struct ibv_srq_attr attr = { .max_wr = 2 };
	struct pair *p = new_pair(.srq = srq);

	for (int i = 0; i < 5; i++)
		expect_works(p);
	for (int i = 0; i < 7; i++)
		post_recv(&p->b, .id = i, .at = 8 * i, .len = 8);
	expect_eq(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	attr.max_wr = 20;
	expect_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	expect_ok(ibv_query_srq(srq, &attr));
	expect(attr.max_wr >= 20);
	for (int i = 7; i < 20; i++)
		post_recv(&p->b, .id = i, .at = 8 * i, .len = 8);
	for (u64 i = 0; i < 20; i++) {
		send_number(p, i);
		received(&p->b, i);
		expect_same(p->b.mem + 8 * i, &i, 8);
	}
}

/* How storage targets take a connection down. */
static void drain_on_srq(void)
{
	u64 baseline = resource_count(&end_b, NULL);
	struct ibv_srq *srq = create_srq(&end_b, 8);
	struct pair *p = new_pair(.srq = srq), *other = new_pair(.srq = srq);

	post_recv(&other->b, .id = 9, .len = 8);
	post(&p->b, IBV_WR_SEND, .id = 1, .len = 8);
	post(&p->b, IBV_WR_SEND, .id = 2, .len = 8, .unsignalled = true);
	expect_ok(set_state(&p->b, IBV_QPS_ERR));
	post(&p->b, IBV_WR_SEND, .id = 3, .len = 8);
	expect_event(&end_b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	expect_ok(set_state(&p->b, IBV_QPS_ERR));
	post(&p->b, IBV_WR_SEND, .id = 4, .len = 8);
	for (int id = 1; id <= 4; id++)
		expect_send(&p->b, id, IBV_WC_WR_FLUSH_ERR);

	note("the shared receive is left for other QPs");
	send_number(other, 0);
	received(&other->b, 9);
	expect_empty(p->b.send_cq);
	expect_empty(p->b.recv_cq);
	expect_no_event(&end_b);

	destroy_pair(p);
	destroy_pair(other);
	expect_ok(ibv_destroy_srq(srq));
	expect_eq(resource_count(&end_b, NULL), baseline);
}

static void drain_after_failure(void)
{
	struct pair *p = new_pair(.srq = create_srq(&end_b, 8));

	post(&p->b, IBV_WR_SEND, .len = 8, .lkey = p->b.mr->lkey ^ 1);
	expect_send(&p->b, 0, IBV_WC_LOC_PROT_ERR);
	expect_event(&end_b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	expect_ok(set_state(&p->b, IBV_QPS_ERR));
	expect_no_event(&end_b);
}

static void flush_order(void)
{
	struct pair *p = new_pair();

	stall(p, 0);
	for (int i = 1; i < 10; i++) {
		post(&p->a, i % 2 ? IBV_WR_RDMA_READ : IBV_WR_SEND, .id = i, .len = 8,
		     .unsignalled = i % 3);
		post_recv(&p->a, .id = i, .len = 8);
	}
	expect_ok(set_state(&p->a, IBV_QPS_ERR));
	for (int i = 0; i < 10; i++)
		expect_send(&p->a, i, IBV_WC_WR_FLUSH_ERR);
	for (int i = 1; i < 10; i++)
		expect_eq(expect_recv(&p->a, i, IBV_WC_WR_FLUSH_ERR).qp_num, p->a.qp->qp_num);
	expect_empty(p->a.send_cq);
	expect_empty(p->a.recv_cq);
	expect_no_event(&end_a);
}

/* Posting a receive makes no system call, so the kernel has to look by itself. */
static void late_receives_are_flushed(void)
{
	struct pair *p = new_pair();

	expect_ok(set_state(&p->a, IBV_QPS_ERR));
	for (int i = 0; i < 2; i++) {
		post_recv(&p->a, .id = i, .len = 8);
		expect_recv(&p->a, i, IBV_WC_WR_FLUSH_ERR);
	}
}

static void send_queue_drain(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct pair *p = new_pair();

	stall(p, 1);
	expect_ok(ibv_modify_qp(p->a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect(query_qp(&p->a).sq_draining);
	expect_no_event(&end_a);
	memset(p->a.mem + 100, 0, 8);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 2, .at = 100, .to = 100, .len = 8);

	post_recv(&p->b, .len = 8);
	sent(&p->a, 1);
	expect_event(&end_a, IBV_EVENT_SQ_DRAINED, p->a.qp);
	expect(!query_qp(&p->a).sq_draining);

	note("the QP still responds, and holds its own request back");
	post(&p->b, IBV_WR_RDMA_READ, .len = 8);
	sent(&p->b, 0);
	expect_empty(p->a.send_cq);
	expect_only_touched(&p->b, 0, 8);
	expect_ok(set_state(&p->a, IBV_QPS_RTS));
	sent(&p->a, 2);
	expect_same(p->b.mem + 100, p->a.mem + 100, 8);

	note("an idle queue is drained at once");
	expect_ok(ibv_modify_qp(p->a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect_event(&end_a, IBV_EVENT_SQ_DRAINED, p->a.qp);
}

static void communication_established(void)
{
	struct pair *p = new_pair(.unconnected = true);

	bring_up(&p->a, IBV_QPS_RTS);
	bring_up(&p->b, IBV_QPS_RTR);
	for (int i = 0; i < 2; i++) {
		post_recv(&p->b, .len = 8);
		send_number(p, i);
		received(&p->b, 0);
		if (!i)
			expect_event(&end_b, IBV_EVENT_COMM_EST, p->b.qp);
		expect_no_event(&end_b);
	}
}

static void reset_and_reuse(void)
{
	struct pair *p = new_pair();

	for (int round = 1; round <= 3; round++) {
		expect_works(p);
		post_recv(&p->a, .id = 1, .len = 8);
		stall(p, 2);
		expect_ok(set_state(&p->a, IBV_QPS_RESET));
		expect_ok(set_state(&p->b, IBV_QPS_RESET));
		p->a.setup.psn = round << 12;
		p->b.setup.psn = round << 12;
		bring_up(&p->a, IBV_QPS_RTS);
		bring_up(&p->b, IBV_QPS_RTS);
		expect_empty(p->a.send_cq);
		expect_empty(p->a.recv_cq);
	}
	expect_works(p);
}

static void send_before_rts(void)
{
	struct pair *p = new_pair(.unconnected = true);

	bring_up(&p->b, IBV_QPS_RTS);
	for (int state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		bring_up(&p->a, state);
		expect_eq(try_post(&p->a, IBV_WR_RDMA_WRITE, .id = state, .len = 8), EINVAL);
	}
	bring_up(&p->a, IBV_QPS_RTS);
	expect_works(p);
}

static void illegal_transitions(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct ibv_qp_attr attr;

	for_each_row(type, types) {
		struct pair *p = new_pair(.type = *type, .unconnected = true);
		int foreign = *type == IBV_QPT_UD ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;
		struct side *s = &p->a;

		for (int next = IBV_QPS_INIT; next <= IBV_QPS_RTS; next++) {
			int mask;

			note("type %d, in state %d", *type, next - 1);
			for (int later = next + 1; later <= IBV_QPS_RTS; later++) {
				mask = step_attr(s, later, &attr);
				expect_eq(ibv_modify_qp(s->qp, &attr, mask), EINVAL);
			}
			expect_eq(set_state(s, IBV_QPS_SQD), EINVAL);
			mask = step_attr(s, next, &attr);
			for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1)
				if (mask & bit)
					expect_eq(ibv_modify_qp(s->qp, &attr, mask ^ bit), EINVAL);
			expect_eq(ibv_modify_qp(s->qp, &attr, mask | foreign), EINVAL);
			expect_eq(state_of(s), next - 1);
			bring_up(s, next);
		}
		expect_eq(set_state(s, IBV_QPS_INIT), EINVAL);
		expect_eq(set_state(s, IBV_QPS_RTR), EINVAL);
		expect_eq(set_state(s, IBV_QPS_SQE), EINVAL);
		bring_up(&p->b, IBV_QPS_RTS);
		expect_works(p);
		expect_ok(set_state(s, IBV_QPS_ERR));
		expect_eq(set_state(s, IBV_QPS_RTS), EINVAL);
	}
}

#define QP_ATTR(member)	FIELD(struct ibv_qp_attr, member)

static void illegal_attributes(void)
{
	static const struct {
		enum ibv_qp_state state;
		struct field field;
		u32 value;
	} rows[] = {
		{ IBV_QPS_INIT, QP_ATTR(port_num), 0 },
		{ IBV_QPS_INIT, QP_ATTR(port_num), 2 },
		{ IBV_QPS_INIT, QP_ATTR(pkey_index), 1000 },
		{ IBV_QPS_RTR, QP_ATTR(path_mtu), 0 },
		{ IBV_QPS_RTR, QP_ATTR(path_mtu), IBV_MTU_4096 + 1 },
		{ IBV_QPS_RTR, QP_ATTR(ah_attr.is_global), 0 },
		{ IBV_QPS_RTR, QP_ATTR(max_dest_rd_atomic), 255 },
		{ IBV_QPS_RTS, QP_ATTR(max_rd_atomic), 255 },
		{ IBV_QPS_RTS, QP_ATTR(timeout), 32 },
	};
	struct pair *p = new_pair(.unconnected = true);
	struct ibv_qp_attr attr;

	for_each_row(row, rows) {
		int mask = step_attr(&p->a, row->state, &attr);

		note("%s = %u", row->field.name, row->value);
		bring_up(&p->a, row->state - 1);
		set_field(&attr, &row->field, row->value);
		expect_eq(ibv_modify_qp(p->a.qp, &attr, mask), EINVAL);
		expect_eq(state_of(&p->a), row->state - 1);
	}
	bring_up(&p->a, IBV_QPS_RTS);
	bring_up(&p->b, IBV_QPS_RTS);
	expect_works(p);
}

static void in_use(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 8);
	struct pair *p = new_pair(.srq = srq);
	struct ibv_ah_attr path = path_to(&end_b, end_a.gid);
	struct ibv_ah *ah;
	struct ibv_mw *mw;

	expect_eq(ibv_destroy_cq(p->b.send_cq), EBUSY);
	expect_eq(ibv_destroy_cq(p->b.recv_cq), EBUSY);
	expect_eq(ibv_destroy_srq(srq), EBUSY);
	expect_eq(ibv_dealloc_pd(end_b.pd), EBUSY);
	expect_works(p);
	destroy_pair(p);

	note("each kind of object holds the PD by itself");
	expect_eq(ibv_dealloc_pd(end_b.pd), EBUSY);
	expect_ok(ibv_destroy_srq(srq));
	ah = must(ibv_create_ah(end_b.pd, &path));
	expect_eq(ibv_dealloc_pd(end_b.pd), EBUSY);
	expect_ok(ibv_destroy_ah(ah));
	mw = must(ibv_alloc_mw(end_b.pd, IBV_MW_TYPE_1));
	expect_eq(ibv_dealloc_pd(end_b.pd), EBUSY);
	expect_ok(ibv_dealloc_mw(mw));
	expect_ok(ibv_dealloc_pd(end_b.pd));
}

/* The library would wait for ever for an event that the kernel counted but nobody read. */
static void destroy_with_unread_events(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 8);
	struct pair *p = new_pair(.srq = srq, .channel = true);

	post_recv(&p->b, .len = 8);
	expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 0));
	send_number(p, 0);
	expect_ok(set_state(&p->b, IBV_QPS_ERR));
	wait_until(readable(p->b.channel->fd) && readable(end_b.ctx->async_fd));

	limit_time(PATIENCE);
	expect_ok(ibv_destroy_qp(p->b.qp));
	expect_ok(ibv_destroy_cq(p->b.recv_cq));
	expect_ok(ibv_destroy_srq(srq));
	expect(!readable(p->b.channel->fd));
	expect_no_event(&end_b);
}

static void unread_events_coalesce(void)
{
	struct pair *p = new_pair(.srq = create_srq(&end_b, 8), .unconnected = true);

	for (int i = 0; i < 5; i++) {
		bring_up(&p->b, IBV_QPS_RTS);
		expect_ok(set_state(&p->b, IBV_QPS_ERR));
		expect_ok(set_state(&p->b, IBV_QPS_RESET));
	}
	expect_event(&end_b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	expect_no_event(&end_b);
}

static const struct test_case cases[] = {
	CASE(cq_resize),
	CASE(cq_overrun),
	CASE(srq_is_shared),
	CASE(srq_limit),
	CASE(srq_resize),
	CASE(drain_on_srq, "rxe has no last-WQE event"),
	CASE(drain_after_failure, "rxe has no last-WQE event"),
	CASE(flush_order),
	CASE(late_receives_are_flushed, "rxe leaves them"),
	CASE(send_queue_drain, "rxe does not resume the queue"),
	CASE(communication_established, "rxe has no such event"),
	CASE(reset_and_reuse),
	CASE(send_before_rts, "rxe keeps the request"),
	CASE(illegal_transitions),
	CASE(illegal_attributes, "rxe checks fewer"),
	CASE(in_use),
	CASE(destroy_with_unread_events),
	CASE(unread_events_coalesce, "the in-tree core queues them all"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
