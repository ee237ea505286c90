// SPDX-License-Identifier: GPL-2.0
/* Each call that makes something, with each of its allocations failing. See lib/sweep.h. */

#include "lib/rank.h"
#include "lib/raw.h"
#include "lib/sweep.h"

/* When the node will not open, libibverbs looks for it elsewhere, and loses the errno. */
static struct ibv_context *open_device(void)
{
	struct ibv_context *ctx = ibv_open_device(end_a.ctx->device);

	if (!ctx)
		errno = ENOMEM;
	return ctx;
}

static void context(void)
{
	struct ibv_context *ctx;

	while (sweeping()) {
		attempt((ctx = open_device()));
		must(ibv_alloc_pd(ctx));
		expect_ok(ibv_close_device(ctx));
	}
}

static void memory(void)
{
	u8 *buffer = must(aligned_alloc(PAGE, 64 * KIB));
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	while (sweeping()) {
		attempt((pd = ibv_alloc_pd(end_a.ctx)));
		attempt((mr = ibv_reg_mr(pd, buffer, 64 * KIB, ACCESS_ALL)));
		start_shortage();
		expect_ok(ibv_dereg_mr(mr));
		expect_ok(ibv_dealloc_pd(pd));
		end_shortage();
	}
}

static void expect_writable(struct pair *p, u32 rkey)
{
	fill_random(p->a.mem, 100);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 100, .rkey = rkey);
	sent(&p->a, 0);
	expect_same(p->b.mem, p->a.mem, 100);
}

static void roce_on_demand(void)
{
	const int access = ACCESS_ALL | IBV_ACCESS_ON_DEMAND;
	struct pair *p = new_pair();
	struct ibv_mr *mr;

	while (sweeping()) {
		attempt((mr = ibv_reg_mr(end_b.pd, p->b.mem, PAGE, access)));
		expect_writable(p, mr->rkey);
		expect_ok(ibv_dereg_mr(mr));
	}
}

/* librxe does not offer it. */
static void roce_reregistration(void)
{
	struct pair *p = new_pair();

	while (sweeping()) {
		struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem + PAGE, PAGE, ACCESS_ALL));
		struct ib_uverbs_rereg_mr in = {
			.mr_handle = mr->handle, .flags = IBV_REREG_MR_CHANGE_TRANSLATION,
			.start = (uintptr_t)p->b.mem, .hca_va = (uintptr_t)p->b.mem, .length = PAGE,
		};
		struct ib_uverbs_rereg_mr_resp out;

		attempt(ok(raw_command(end_b.ctx->cmd_fd, CMD(REREG_MR), &in, sizeof(in), &out,
				       sizeof(out))));
		expect_writable(p, out.rkey);
		expect_ok(ibv_dereg_mr(mr));
	}
}

static void roce_window(void)
{
	struct pair *p = new_pair();
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { p->b.mr, (uintptr_t)p->b.mem, PAGE, IBV_ACCESS_REMOTE_WRITE },
	};
	struct ibv_mw *mw;

	while (sweeping()) {
		attempt((mw = ibv_alloc_mw(end_b.pd, IBV_MW_TYPE_1)));
		expect_ok(ibv_bind_mw(p->b.qp, mw, &bind));
		sent(&p->b, 0);
		expect_writable(p, mw->rkey);
		expect_ok(ibv_dealloc_mw(mw));
	}
}

/* The rings have several pages, and the library maps them within the call. */
static void queues(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 100, .max_sge = 2 } };
	struct ibv_comp_channel *channel;
	struct ibv_srq *srq;
	struct ibv_cq *cq;

	while (sweeping()) {
		attempt((channel = ibv_create_comp_channel(end_a.ctx)));
		attempt((cq = ibv_create_cq(end_a.ctx, 100, NULL, channel, 0)));
		attempt((srq = ibv_create_srq(end_a.pd, &init)));
		expect_empty(cq);
		expect_ok(ibv_destroy_srq(srq));
		expect_ok(ibv_destroy_cq(cq));
		expect_ok(ibv_destroy_comp_channel(channel));
	}
}

static void roce_resizing(void)
{
	while (sweeping()) {
		struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
		struct ibv_srq *srq = create_srq(&end_a, 1);

		attempt(ok(ibv_resize_cq(cq, 100)));
		attempt(ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ 100 }, IBV_SRQ_MAX_WR)));
		expect_empty(cq);
		expect_ok(ibv_destroy_srq(srq));
		expect_ok(ibv_destroy_cq(cq));
	}
}

static void make_qp(struct side *s, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		NULL, s->send_cq, s->recv_cq, srq, { 32, 32, 2, 2 }, s->setup.type ?: IBV_QPT_RC,
	};

	expect_ok(ibv_destroy_qp(s->qp));
	attempt((s->qp = ibv_create_qp(s->end->pd, &init)));
}

static void qps(void)
{
	struct pair *p = new_pair(.unconnected = true);
	struct ibv_srq *srq = create_srq(&end_a, 1);

	while (sweeping()) {
		make_qp(&p->a, srq);
		make_qp(&p->a, NULL);
	}
}

static void roce_unreliable_qps(void)
{
	struct pair *uc = new_pair(.type = IBV_QPT_UC, .unconnected = true);
	struct pair *ud = new_pair(.type = IBV_QPT_UD, .unconnected = true);

	while (sweeping()) {
		make_qp(&uc->a, NULL);
		make_qp(&ud->a, NULL);
	}
}

static void sweep_transitions(enum ibv_qp_type type)
{
	struct pair *p = new_pair(.type = type, .unconnected = true);
	struct ibv_qp_attr attr;

	while (sweeping()) {
		expect_ok(set_state(&p->a, IBV_QPS_RESET));
		expect_ok(set_state(&p->b, IBV_QPS_RESET));
		for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
			int mask = step_attr(&p->a, state, &attr);

			attempt(ok(ibv_modify_qp(p->a.qp, &attr, mask)));
		}
		bring_up(&p->b, IBV_QPS_RTS);
		expect_works(p);
	}
}

static void roce_transitions(void)
{
	sweep_transitions(IBV_QPT_RC);
	sweep_transitions(IBV_QPT_UC);
}

static void roce_datagrams(void)
{
	union ibv_gid group = parse_gid(over_ipv4() ? "239.1.2.3" : "ff0e::123");
	struct ibv_ah_attr path = path_to(&end_a, end_b.gid);
	struct pair *p = new_pair(.type = IBV_QPT_UD);

	while (sweeping()) {
		expect_ok(ibv_destroy_ah(p->a.ah));
		attempt((p->a.ah = ibv_create_ah(end_a.pd, &path)));
		attempt(ok(ibv_attach_mcast(p->a.qp, &group, 0)));
		expect_works(p);
		expect_ok(ibv_detach_mcast(p->a.qp, &group, 0));
	}
}

static struct keel_job_attr job_attr(u32 id)
{
	return (struct keel_job_attr){
		.id = id, .max_addr_entries = MIB, .sgid_index = end_a.gid_index,
	};
}

static void roce_jobs(void)
{
	struct keel_ah_attr_ex peer = job_address(&end_a, &end_b, 2), peers[] = { peer, peer };
	struct keel_job_attr attr = job_attr(7);
	struct keel_job *job, *imported;
	unsigned int inserted;
	int fd;

	while (sweeping()) {
		attempt((job = keel_alloc_job(end_a.ctx, &attr, NULL)));
		attempt(ok(keel_insert_addr(job, &peer, 5)));
		attempt(ok(keel_insert_addrs(job, peers, 63, 2, &inserted)));
		attempt(ok(keel_export_job(job, &fd)));
		attempt(ok(keel_import_job(end_a.ctx, fd, &imported)));
		expect_ok(keel_query_addr(imported, 64, &peer));
		expect_ok(keel_dealloc_job(imported));
		expect_ok(keel_dealloc_job(job));
		close(fd);
	}
}

static struct keel_qp *create_ru_qp(const struct rank *rank, struct keel_job_key *key, u32 qpn)
{
	return keel_create_qp(end_a.ctx, &(struct keel_qp_init_attr){
		.comp_mask = KEEL_QP_MASK_SOURCE_QPN, .pd = end_a.pd, .send_cq = rank->send_cq,
		.recv_cq = rank->recv_cq, .cap = { 8, 8, 1, 1 }, .job_key = key, .source_qpn = qpn,
	});
}

static void roce_ranks(void)
{
	struct keel_mr_init_attr region = { KEEL_MR_MASK_IOVA, .length = PAGE };
	struct rank *a, *b;
	struct keel_mr *mr;

	new_ranks(8, NULL, &a, &b);
	expect_ok(keel_destroy_qp(a->qp));
	region.addr = a->memory;
	for (u32 qpn = 10; sweeping(); qpn++) {
		attempt((region.job_key = keel_create_jkey(end_a.pd, a->job)));
		attempt((mr = keel_reg_mr(end_a.pd, &region)));
		attempt((a->qp = create_ru_qp(a, region.job_key, qpn)));
		fill_random(a->memory, 100);
		post_ru_receive(b, 1, 0, 100);
		ru_post(a, SEND, .len = 100, .lkey = mr->lkey);
		sent(a, 0);
		received(b, 1);
		expect_same(b->memory, a->memory, 100);
		expect_ok(keel_destroy_qp(a->qp));
		expect_ok(keel_dereg_mr(mr));
		expect_ok(keel_destroy_jkey(region.job_key));
	}
}

/*
 * A high index takes several nodes of a tree, and a failure leaves those that it got. Nothing
 * is tried again here, so they are still there when the tree goes. kmemleak is the judge.
 */
static void roce_unfinished_trees(void)
{
	struct keel_ah_attr_ex peer = job_address(&end_a, &end_b, 2);
	struct rank *rank = new_rank(&end_a, new_job(&end_a, 9, NULL), 1);

	for (u32 id = BIT(23); sweeping(); id += BIT(12)) {
		struct keel_job_attr attr = job_attr(id);
		struct keel_job_key *key;
		struct keel_job *job;
		struct keel_qp *qp;

		attempt_once((job = keel_alloc_job(end_a.ctx, &attr, NULL)));
		expect_ok(job ? keel_dealloc_job(job) : 0);
		attr = job_attr(10);
		job = must(keel_alloc_job(end_a.ctx, &attr, NULL));
		key = must(keel_create_jkey(end_a.pd, job));
		attempt_once(ok(keel_insert_addr(job, &peer, MIB - 1)));
		attempt_once((qp = create_ru_qp(rank, key, 2000)));
		expect_ok(qp ? keel_destroy_qp(qp) : 0);
		expect_ok(keel_destroy_jkey(key));
		expect_ok(keel_dealloc_job(job));
	}
}

static const struct test_case cases[] = {
	CASE(context),
	CASE(memory),
	CASE(queues),
	CASE(qps),
	CASE(roce_on_demand),
	CASE(roce_reregistration),
	CASE(roce_window),
	CASE(roce_resizing),
	CASE(roce_unreliable_qps),
	CASE(roce_transitions),
	CASE(roce_datagrams),
	CASE(roce_jobs),
	CASE(roce_ranks),
	CASE(roce_unfinished_trees),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
