// SPDX-License-Identifier: GPL-2.0
/* What RU QPs carry and what they refuse, through libkeel. */
#include <arpa/inet.h>
#include <keel/job.h>
#include <rdma/rdma_user_rxe.h>
#include <sys/mman.h>

#include "../../tools/libkeel/qp.h"
#include "lib/genl.h"
#include "lib/rank.h"
#include "lib/raw.h"

#define JOB	0xabcdef
#define SECRET	"0123456789abcdef"

static struct rank *a, *b;

static void device_queries(void)
{
	struct keel_qp_semantics semantics;
	struct keel_device_attr device;

	expect_ok(keel_query_device(end_a.ctx, &device, sizeof(device)));
	expect_eq(device.flags, KEEL_DEVICE_RU | KEEL_DEVICE_MR_UNRESTRICTED |
				KEEL_DEVICE_MR_JOB_RESTRICTED);
	expect_eq(device.max_addr_entries, 1048576);
	expect_ok(keel_query_qp_semantics(end_a.ctx, KEEL_QPT_RU, 1, 0, &semantics,
					  sizeof(semantics)));
	expect_eq(semantics.imm_data_size, 32);
	expect_eq(semantics.usage_flags, KEEL_QP_USAGE_IMM_DATA_RQ);
}

static void expect_from_a(struct ibv_wc wc, enum ibv_wc_opcode opcode, u32 length, u32 imm)
{
	expect_eq(wc.opcode, opcode);
	expect_eq(wc.byte_len, length);
	expect_eq(wc.qp_num, 2);
	expect_eq(keel_wc_job_id(&wc), JOB);
	expect_eq(keel_wc_src_id(&wc), 1001);
	expect_eq(wc.wc_flags, imm ? IBV_WC_WITH_IMM : 0);
	expect(!imm || ntohl(wc.imm_data) == imm);
}

static void expect_moved(struct rank *to, u32 at, const u8 *from, u32 length)
{
	expect_same(to->memory + at, from, length);
	expect_poisoned(to->memory, at);
	expect_poisoned(to->memory + at + length, 2 * KIB);
	memset(to->memory + at, RANK_POISON, length);
}

static void move_each_way(u32 len)
{
	u32 rkey = b->mr->rkey;

	note("%u bytes", len);
	fill_random(a->memory + 3, len);
	post_ru_receive(b, 1, 5, len + 1);
	ru_post(a, SEND, .id = 2, .at = 3, .len = len);
	expect_eq(sent(a, 2).opcode, IBV_WC_SEND);
	expect_from_a(received(b, 1), IBV_WC_RECV, len, 0);
	expect_moved(b, 5, a->memory + 3, len);

	post_ru_receive(b, 3, 5, len);
	ru_post(a, SEND_WITH_IMM, .id = 4, .at = 3, .len = len, .imm = 0x11223344);
	sent(a, 4);
	expect_from_a(received(b, 3), IBV_WC_RECV, len, 0x11223344);
	expect_moved(b, 5, a->memory + 3, len);

	ru_post(a, RDMA_WRITE, .id = 5, .at = 3, .len = len, .rkey = rkey, .remote = 7);
	expect_eq(sent(a, 5).opcode, IBV_WC_RDMA_WRITE);
	expect_moved(b, 7, a->memory + 3, len);

	post_ru_receive(b, 6, 0, 0);
	ru_post(a, RDMA_WRITE_WITH_IMM, .id = 7, .at = 3, .len = len, .rkey = rkey, .remote = 7,
		.imm = 9);
	expect_from_a(received(b, 6), IBV_WC_RECV_RDMA_WITH_IMM, len, 9);
	expect_same(b->memory + 7, a->memory + 3, len);
	sent(a, 7);

	memset(a->memory + 3, RANK_POISON, len);
	ru_post(a, RDMA_READ, .id = 8, .at = 9, .len = len, .rkey = rkey, .remote = 7);
	expect_eq(sent(a, 8).byte_len, len);
	expect_moved(a, 9, b->memory + 7, len);
	memset(b->memory + 7, RANK_POISON, len);
	expect_empty(b->recv_cq);
}

static void every_operation(void)
{
	static const u32 sizes[] = { 0, 1, 1023, 1024, 1025, 4097, 65 * KIB + 1, 200 * KIB };

	new_ranks(JOB, NULL, &a, &b);
	for_each_row(size, sizes)
		move_each_way(*size);
}

static void with_a_secret(void)
{
	new_ranks(JOB, SECRET, &a, &b);
	move_each_way(5000);
}

static void lists_and_inline(void)
{
	struct ibv_sge from[3], to[2];
	struct ibv_recv_wr wr = { 1, NULL, to, 2 }, *bad;

	new_ranks(JOB, NULL, &a, &b);
	fill_random(a->memory, 8 * KIB);
	from[0] = (struct ibv_sge){ 4000, 1500, a->mr->lkey };
	from[1] = (struct ibv_sge){ 0, 0, 0 };
	from[2] = (struct ibv_sge){ 100, 1500, a->mr->lkey };
	to[0] = (struct ibv_sge){ 9000, 1000, b->mr->lkey };
	to[1] = (struct ibv_sge){ 0, 2000, b->mr->lkey };
	expect_ok(keel_post_recv(b->qp, &wr, &bad));
	post_ru_receive(b, 2, 20000, 64);

	keel_wr_start(a->qp);
	keel_wr_send(a->qp);
	keel_wr_set_ru_addr(a->qp, NULL, 0);
	keel_wr_set_sge_list(a->qp, 3, from);
	expect_ok(keel_wr_complete(a->qp));
	received(b, 1);
	expect_same(b->memory + 9000, a->memory + 4000, 1000);
	expect_same(b->memory, a->memory + 5000, 500);
	expect_same(b->memory + 500, a->memory + 100, 1500);

	/* A batch with one bad request posts none. */
	keel_wr_start(a->qp);
	keel_wr_send(a->qp);
	keel_wr_set_ru_addr(a->qp, NULL, 0);
	keel_wr_send(a->qp);
	keel_wr_set_inline_data(a->qp, a->memory, 4 * KIB);
	expect_eq(keel_wr_complete(a->qp), EINVAL);

	keel_wr_start(a->qp);
	a->qp->wr_id = 3;
	a->qp->wr_flags = IBV_SEND_SIGNALED;
	keel_wr_send(a->qp);
	keel_wr_set_ru_addr(a->qp, NULL, 0);
	keel_wr_set_inline_data(a->qp, "inline", 6);
	expect_ok(keel_wr_complete(a->qp));
	expect_eq(received(b, 2).byte_len, 6);
	expect_same(b->memory + 20000, "inline", 6);
	sent(a, 3);
}

static void extended_cq(void)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 4, .wc_flags = KEEL_WC_EX_WITH_JOB_ID | KEEL_WC_EX_WITH_SRC_ID,
	};
	struct ibv_cq_ex *cq = must(ibv_create_cq_ex(end_b.ctx, &attr));

	new_ranks(JOB, NULL, &a, &b);
	expect_ok(keel_destroy_qp(b->qp));
	b->recv_cq = ibv_cq_ex_to_cq(cq);
	create_rank_qp(b, 2);
	post_ru_receive(b, 1, 0, 8);
	ru_post(a, SEND, .len = 8);
	wait_until(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	expect_eq(keel_wc_read_job_id(cq), JOB);
	expect_eq(keel_wc_read_src_id(cq), 1001);
}

/* One receive at a time for messages that outgrow the window, and each arrives once. */
static void scarce_receives(void)
{
	enum { COUNT = 12, SIZE = 70 * KIB };
	u64 refused = counter(&end_b, "send_rnr_err");
	u32 seen = 0;

	new_ranks(JOB, NULL, &a, &b);
	fill_random(a->memory, 2 * SIZE);
	for (u32 i = 1; i <= COUNT; i++)
		ru_post(a, SEND_WITH_IMM, .at = i, .len = i % 3 ? i * 300 : SIZE, .imm = i);
	wait_until(counter(&end_b, "send_rnr_err") > refused);

	for (int left = COUNT; left; left--) {
		struct ibv_wc wc;
		u32 i;

		post_ru_receive(b, 1, 0, SIZE);
		wc = received(b, 1);
		i = ntohl(wc.imm_data);
		expect(i <= COUNT && !(seen & BIT(i)));
		seen |= BIT(i);
		expect_eq(wc.byte_len, i % 3 ? i * 300 : SIZE);
		expect_same(b->memory, a->memory + i, wc.byte_len);
	}
	for (int left = COUNT; left; left--)
		sent(a, 0);
}

/* A peer that is not there yet is waited for, and does not hold up the others. */
static void late_peer(void)
{
	u64 dropped = counter(&end_b, "drop_no_qp");
	struct rank *late;

	new_ranks(JOB, NULL, &a, &b);
	aim(a, 1, &end_b, 0);
	ru_post(a, SEND, .id = 1, .index = 1, .len = 3000);
	wait_until(counter(&end_b, "drop_no_qp") > dropped);
	ru_post(a, RDMA_WRITE, .id = 2, .len = 8, .rkey = b->mr->rkey);
	sent(a, 2);

	late = new_rank(&end_b, b->job, 0);
	post_ru_receive(late, 3, 0, 3000);
	received(late, 3);
	sent(a, 1);
}

/* One QP, and more peers than a doorbell's budget. */
static void many_peers(void)
{
	enum { PEERS = 200 };
	const struct keel_job_attr attr = { .id = JOB, .max_addr_entries = PEERS };
	struct keel_qp *qps[PEERS];

	a = new_rank(&end_a, must(keel_alloc_job(end_a.ctx, &attr, NULL)), PEERS);
	if (one_device())
		end_b = end_a;
	b = new_rank(&end_b, one_device() ? a->job : new_job(&end_b, JOB, NULL), PEERS + 1);
	fill_random(a->memory, PEERS * 2 * KIB);
	for (int i = 0; i < PEERS; i++) {
		create_rank_qp(b, i);
		qps[i] = b->qp;
		aim(a, i, &end_b, i);
	}
	keel_wr_start(a->qp);
	a->qp->wr_flags = IBV_SEND_SIGNALED;
	for (int i = 0; i < PEERS; i++) {
		keel_wr_rdma_write(a->qp, b->mr->rkey, i * 2 * KIB);
		keel_wr_set_ru_addr(a->qp, NULL, i);
		keel_wr_set_sge(a->qp, a->mr->lkey, i * 2 * KIB, 2 * KIB);
	}
	expect_ok(keel_wr_complete(a->qp));
	for (int i = 0; i < PEERS; i++)
		sent(a, 0);
	expect_same(b->memory, a->memory, PEERS * 2 * KIB);
	for (int i = 0; i < PEERS; i++)
		expect_ok(keel_destroy_qp(qps[i]));
}

/* More than a 16-bit id can name. None is answered, so all are there at once. */
static void slow_many_flows(void)
{
	enum { HOSTS = 2, QPS = 280 };
	const struct keel_job_attr attr = { .id = JOB, .max_addr_entries = RANK_DEPTH };
	const struct end *hosts[HOSTS] = { &end_a, &end_b };

	a = new_rank(&end_a, must(keel_alloc_job(end_a.ctx, &attr, NULL)), 0);
	for (int i = 0; i < RANK_DEPTH; i++)
		aim(a, i, hosts[i % HOSTS], QPS + i);
	for (int qpn = 1; qpn < QPS; qpn++) {
		struct ibv_wc wc;

		a->send_cq = must(ibv_create_cq(end_a.ctx, RANK_DEPTH, NULL, NULL, 0));
		create_rank_qp(a, qpn);
		for (int i = 0; i < RANK_DEPTH; i++)
			ru_post(a, SEND, .index = i);
		while (ibv_poll_cq(a->send_cq, 1, &wc))
			expect_eq(wc.status, IBV_WC_RETRY_EXC_ERR);
	}
}

static void peer_replaced(void)
{
	new_ranks(JOB, NULL, &a, &b);
	ru_post(a, RDMA_WRITE, .id = 1, .len = 8, .rkey = b->mr->rkey);
	sent(a, 1);
	expect_ok(keel_destroy_qp(b->qp));
	ru_post(a, RDMA_WRITE, .id = 2, .len = 100 * KIB, .rkey = b->mr->rkey);
	expect_send(a, 2, IBV_WC_RETRY_EXC_ERR);
	create_rank_qp(b, 2);
	move_each_way(2000);
}

static void expect_refused(struct rank *rank, struct ru_request request, enum ibv_wc_status status)
{
	post_ru(rank, request);
	expect_send(rank, 0, status);
}

#define refused(rank, status, opcode, ...) marked(expect_refused(rank, \
	(struct ru_request){ .op = IBV_WR_##opcode, __VA_ARGS__ }, IBV_WC_##status))

/* Each fails its own request, and the QP goes on. */
static void errors(void)
{
	struct keel_mr *read_only;

	new_ranks(JOB, NULL, &a, &b);
	read_only = register_for(b->key, b->memory, PAGE, IBV_ACCESS_REMOTE_READ);
	memset(a->memory, 0, RANK_MEMORY);

	refused(a, LOC_QP_OP_ERR, SEND, .index = 1);
	refused(a, LOC_QP_OP_ERR, SEND, .index = 8);
	refused(a, LOC_ACCESS_ERR, SEND, .jkey = -1);
	refused(a, LOC_PROT_ERR, SEND, .len = 8, .lkey = a->mr->lkey ^ 1);
	refused(a, LOC_PROT_ERR, SEND, .len = RANK_MEMORY + 1);
	refused(a, LOC_LEN_ERR, SEND, .len = (1U << 31) + 1);
	refused(a, REM_ACCESS_ERR, RDMA_WRITE, .len = 200 * KIB, .rkey = b->mr->rkey ^ 1);
	refused(a, REM_ACCESS_ERR, RDMA_WRITE, .len = 8, .rkey = read_only->rkey);
	refused(a, REM_ACCESS_ERR, RDMA_WRITE, .len = 8 * KIB, .rkey = b->mr->rkey,
		.remote = RANK_MEMORY - 4 * KIB);
	refused(a, REM_ACCESS_ERR, RDMA_READ, .len = 8, .rkey = read_only->rkey, .remote = PAGE);

	/* However many packets the message has, it uses up one receive. */
	post_ru_receive(b, 1, 0, 100);
	post_ru_receive(b, 2, RANK_MEMORY, 100);
	refused(a, REM_INV_REQ_ERR, SEND, .len = 100 * KIB);
	expect_recv(b, 1, IBV_WC_LOC_LEN_ERR);
	refused(a, REM_OP_ERR, SEND, .len = 100);
	expect_recv(b, 2, IBV_WC_LOC_PROT_ERR);

	expect_ok(keel_modify_qp(b->qp, &(struct ibv_qp_attr){}, IBV_QP_ACCESS_FLAGS));
	refused(a, REM_ACCESS_ERR, RDMA_WRITE, .len = 8, .rkey = b->mr->rkey);
	refused(a, REM_ACCESS_ERR, RDMA_READ, .len = 8, .rkey = b->mr->rkey);
	expect_ok(keel_modify_qp(b->qp, &(struct ibv_qp_attr){ .qp_access_flags = ACCESS_REMOTE },
				 IBV_QP_ACCESS_FLAGS));
	expect_poisoned(b->memory, RANK_MEMORY);
	memset(a->memory, RANK_POISON, RANK_MEMORY);
	move_each_way(3000);
}

/* Two jobs in one PD at each end, with the same QP numbers: only the job tells them apart. */
static void isolation(void)
{
	u64 refusals = counter(&end_a, "job_key_err");
	struct keel_job_key *same_job, *other_pd;
	struct pair *rc = new_pair();
	struct rank *a2, *b2;
	struct ibv_mr *open;

	new_ranks(JOB, NULL, &a, &b);
	new_ranks(JOB - 1, NULL, &a2, &b2);
	memset(a->memory, 0, RANK_MEMORY);
	post_ru_receive(b2, 1, 0, 100);

	other_pd = must(keel_create_jkey(must(ibv_alloc_pd(end_a.ctx)), a->job));
	refused(a, LOC_ACCESS_ERR, SEND, .jkey = other_pd->jkey);
	refused(a, LOC_ACCESS_ERR, SEND, .jkey = a2->key->jkey);
	expect_eq(counter(&end_a, "job_key_err"), refusals + 2);
	refused(a, LOC_PROT_ERR, SEND, .len = 8, .lkey = a2->mr->lkey);
	refused(a, REM_ACCESS_ERR, RDMA_WRITE, .len = 8, .rkey = b2->mr->rkey);
	refused(a, REM_ACCESS_ERR, RDMA_READ, .len = 8, .rkey = b2->mr->rkey);

	/* Nor does an RC QP of the PD reach the region. */
	post(&rc->a, IBV_WR_RDMA_WRITE, .len = 8, .rkey = b2->mr->rkey, .to = -(long)rc->b.mem);
	expect_send(&rc->a, 0, IBV_WC_REM_ACCESS_ERR);

	same_job = must(keel_create_jkey(end_a.pd, a->job));
	post_ru_receive(b, 2, 0, 100);
	ru_post(a, SEND, .len = 8, .jkey = same_job->jkey);
	received(b, 2);
	sent(a, 0);
	expect_empty(b2->recv_cq);
	expect_poisoned(b2->memory, RANK_MEMORY);

	/* A region with no key is open to every job that has a QP in its PD. */
	open = must(ibv_reg_mr(end_b.pd, b2->memory, PAGE, ACCESS_ALL));
	ru_post(a, RDMA_WRITE, .len = 8, .rkey = open->rkey, .remote = (uintptr_t)b2->memory);
	sent(a, 0);
	expect_same(b2->memory, a->memory, 8);
}

static int move_to(struct rank *rank, enum ibv_qp_state state)
{
	const struct ibv_qp_attr attr = { .qp_state = state, .qp_access_flags = ACCESS_REMOTE };

	return keel_modify_qp(rank->qp, &attr, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
}

static void states(void)
{
	struct ibv_qp_attr attr;

	new_ranks(JOB, NULL, &a, &b);
	expect_eq(move_to(a, IBV_QPS_INIT), EOPNOTSUPP);
	expect_eq(move_to(a, IBV_QPS_RTR), EOPNOTSUPP);
	expect_eq(keel_modify_qp(a->qp, &(struct ibv_qp_attr){}, IBV_QP_QKEY), EINVAL);

	post_ru_receive(a, 1, 0, 8);
	ru_post(a, SEND, .id = 2, .len = 100 * KIB);
	expect_ok(move_to(a, IBV_QPS_ERR));
	expect_recv(a, 1, IBV_WC_WR_FLUSH_ERR);
	expect_send(a, 2, IBV_WC_WR_FLUSH_ERR);
	refused(a, WR_FLUSH_ERR, SEND);
	post_ru_receive(a, 3, 0, 8);
	expect_recv(a, 3, IBV_WC_WR_FLUSH_ERR);

	expect_eq(move_to(a, IBV_QPS_RTS), EINVAL);
	expect_ok(move_to(a, IBV_QPS_RESET));
	expect_ok(move_to(a, IBV_QPS_RTS));
	expect_ok(keel_modify_qp(a->qp, &(struct ibv_qp_attr){ .path_mtu = IBV_MTU_256 },
				 IBV_QP_PATH_MTU));
	expect_ok(keel_query_qp(a->qp, &attr));
	expect_eq(attr.qp_state, IBV_QPS_RTS);
	expect_eq(attr.path_mtu, IBV_MTU_256);
	move_each_way(3000);
}

static void revocation(void)
{
	struct rank *a2, *b2;

	new_ranks(JOB - 1, NULL, &a2, &b2);
	new_ranks(JOB, NULL, &a, &b);
	post_ru_receive(a2, 1, 0, 8);
	ru_post(a2, SEND, .id = 2, .len = 8);
	expect_ok(keel_revoke_job(a2->job));

	expect_event(&end_a, IBV_EVENT_QP_FATAL, &a2->qp->base);
	expect_recv(a2, 1, IBV_WC_WR_FLUSH_ERR);
	expect_send(a2, 2, IBV_WC_WR_FLUSH_ERR);
	refused(a2, WR_FLUSH_ERR, SEND);
	expect_ok(move_to(a2, IBV_QPS_RESET));
	expect_eq(move_to(a2, IBV_QPS_RTS), EKEYREVOKED);
	move_each_way(3000);

	expect_ok(keel_destroy_qp(a2->qp));
	expect_ok(keel_dereg_mr(a2->mr));
	expect_ok(keel_destroy_jkey(a2->key));
	expect_ok(keel_dealloc_job(a2->job));
}

static u32 serial_of_only_job(void)
{
	u32 serial = 0;

	expect_ok(genl_talk(genl_request(KEEL_CMD_JOB_GET, NLM_F_DUMP), KEEL_ATTR_JOB_SERIAL,
			    &serial));
	return serial;
}

static int revoke_serial(u32 id, u32 serial)
{
	struct nlmsghdr *nlh = genl_request(KEEL_CMD_JOB_REVOKE, 0);

	mnl_attr_put_strz(nlh, KEEL_ATTR_DEVICE, end_a.name);
	mnl_attr_put_u32(nlh, KEEL_ATTR_JOB_ID, id);
	mnl_attr_put_u32(nlh, KEEL_ATTR_JOB_SERIAL, serial);
	return genl_talk(nlh, -1, NULL);
}

/* A request about a job that has ended meanwhile must not hit the next one of that id. */
static void successor_is_spared(void)
{
	struct keel_job *job = new_job(&end_a, 7, NULL);
	u32 first = serial_of_only_job();

	expect_ok(keel_dealloc_job(job));
	job = new_job(&end_a, 7, NULL);
	expect_eq(revoke_serial(7, first), ENOENT);
	expect_ok(keel_destroy_jkey(must(keel_create_jkey(end_a.pd, job))));
	expect_ok(revoke_serial(7, serial_of_only_job()));
	expect_errno(!keel_create_jkey(end_a.pd, job), EKEYREVOKED);
}

static void cq_overrun(void)
{
	new_ranks(JOB, NULL, &a, &b);
	expect_ok(keel_destroy_qp(b->qp));
	b->recv_cq = must(ibv_create_cq(end_b.ctx, 1, NULL, NULL, 0));
	create_rank_qp(b, 2);
	for (int i = 0; i < 2; i++) {
		post_ru_receive(b, 1, 0, 8);
		ru_post(a, SEND, .len = 8);
		expect_send(a, 0, i ? IBV_WC_REM_OP_ERR : IBV_WC_SUCCESS);
	}
	expect_event(&end_b, IBV_EVENT_CQ_ERR, b->recv_cq);
	expect_event(&end_b, IBV_EVENT_QP_FATAL, &b->qp->base);
}

/* Entries that libkeel would not write, with fields that are by turns plausible and random. */
static void bad_rings(void)
{
	struct ring *ring;

	new_ranks(JOB, NULL, &a, &b);
	ring = &private_of(a->qp)->send;
	for (int i = 0; i < 500; i++) {
		struct keel_ru_send_wqe *wqe =
			(void *)ring->buf->data + (ring->next << ring->buf->log2_elem_size);

		fill_random(wqe, 1 << ring->buf->log2_elem_size);
		wqe->opcode = below(8) ? IBV_WR_RDMA_WRITE + IBV_WR_RDMA_READ * below(2) :
					 wqe->opcode | 8;
		wqe->send_flags = IBV_SEND_SIGNALED | (below(8) ? below(2) * IBV_SEND_INLINE : -1);
		wqe->jkey = below(8) ? a->key->jkey : wqe->jkey;
		wqe->addr_index = below(8) ? 0 : wqe->addr_index;
		wqe->count = below(8) ? 1 + below(80) : wqe->count;
		ring->next = (ring->next + 1) & ring->buf->index_mask;
		ring->buf->producer_index = ring->next;
		expect_ok(ring_doorbell(&a->qp->base));
		expect(next_wc(a->send_cq).status != IBV_WC_SUCCESS);
	}

	ring = &private_of(b->qp)->receive;
	((struct keel_ru_recv_wqe *)ring->buf->data)->count = -1;
	ring->next = 1;
	ring->buf->producer_index = 0xffff0001;
	refused(a, REM_OP_ERR, SEND, .len = 8);
	expect_recv(b, 0, IBV_WC_LOC_QP_OP_ERR);
	expect_poisoned(b->memory, RANK_MEMORY);
	move_each_way(100);
}

/*
 * Opens a flow and its window, and then loses every packet of a kilobyte on its way to b.
 * The caller has made the empty chain "in" there.
 */
static void lose_large_packets(void)
{
	new_ranks(JOB, NULL, &a, &b);
	ru_post(a, RDMA_WRITE, .len = RANK_MEMORY, .rkey = b->mr->rkey);
	sent(a, 0);
	expect_ok(system("ip netns exec b nft add rule inet keel in udp length gt 1000 drop"));
}

static void stop_losing(void)
{
	expect_ok(system("ip netns exec b nft flush chain inet keel in"));
}

/* On a long link the refusals come more often than the time-out would. */
static void lost_behind_a_refusal(void)
{
	u64 refusals = counter(&end_a, "rcvd_rnr_err");

	lose_large_packets();
	ru_post(a, SEND, .id = 1, .len = 8);
	ru_post(a, RDMA_WRITE, .id = 2, .len = KIB, .rkey = b->mr->rkey);
	wait_until(counter(&end_a, "rcvd_rnr_err") > refusals + 2);
	stop_losing();
	sent(a, 2);
	post_ru_receive(b, 3, 0, 8);
	sent(a, 1);
}

/* The target keeps failed messages until those before them are done, and has room for 64. */
static void lost_before_many_failures(void)
{
	lose_large_packets();
	for (int i = 0; i < 64; i++)
		post_ru_receive(b, 1, 0, 4);
	ru_post(a, SEND, .id = 2, .len = KIB);
	for (int i = 0; i < 64; i++)
		ru_post(a, SEND, .id = 3, .len = 8);
	for (int i = 0; i < 64; i++) {
		expect_send(a, 3, IBV_WC_REM_INV_REQ_ERR);
		expect_recv(b, 1, IBV_WC_LOC_LEN_ERR);
	}
	post_ru_receive(b, 4, 0, KIB);
	stop_losing();
	sent(a, 2);
	received(b, 4);
}

/* The cases named outage_* take long, and are for the virtual clock. */
#define OUTAGE_SECONDS 300

static void stop_hearing(const struct end *end)
{
	char command[200];

	snprintf(command, sizeof(command),
		 "ip netns exec %s nft 'table inet deaf { chain in { %s }; }'", end->netns,
		 "type filter hook prerouting priority raw; udp dport 4793 drop;");
	expect_ok(system(command));
}

static void hear_again(void)
{
	expect_ok(system("ip netns exec a nft flush ruleset; ip netns exec b nft flush ruleset"));
}

static int contexts_at_b(void)
{
	expect_ok(system("ip netns exec b rdma-new -dd resource show qp link rb/1 >/tmp/qps"));
	return number_after(read_file("/tmp/qps"), "drv_contexts");
}

/* A send has arrived and its ACK been lost when the outage begins. It must not arrive twice. */
static void send_into_outage(void)
{
	post_ru_receive(b, 1, 0, 8);
	post_ru_receive(b, 2, 0, 8);
	stop_hearing(&end_a);
	ru_post(a, SEND, .id = 1, .len = 8);
	received(b, 1);
	stop_hearing(&end_b);
	sleep(OUTAGE_SECONDS);
	expect_empty(a->send_cq);

	hear_again();
	sleep(3);
	sent(a, 1);
	expect_empty(b->recv_cq);
}

static void outage_of_open_flow(void)
{
	new_ranks(JOB, NULL, &a, &b);
	ru_post(a, RDMA_WRITE, .len = 8, .rkey = b->mr->rkey);
	sent(a, 0);
	send_into_outage();
}

static void outage_of_opening_flow(void)
{
	new_ranks(JOB, SECRET, &a, &b);
	send_into_outage();
}

static void outage_before_request(void)
{
	new_ranks(JOB, NULL, &a, &b);
	fill_random(a->memory, 100 * KIB);
	/* The QP of b must be older than the request, by more than clocks can differ. */
	sleep(1);
	stop_hearing(&end_b);
	ru_post(a, RDMA_WRITE, .len = 100 * KIB, .rkey = b->mr->rkey);
	sleep(OUTAGE_SECONDS);
	hear_again();
	sleep(3);
	sent(a, 0);
	expect_same(b->memory, a->memory, 100 * KIB);

	note("the target forgets a flow that has ended within half a minute");
	expect_eq(contexts_at_b(), 1);
	sleep(35);
	expect_eq(contexts_at_b(), 0);
}

/* The QP that got the send has gone by the end of the outage. Its successor must not get it too. */
static void replace_in_outage(void (*replace)(void))
{
	new_ranks(JOB, NULL, &a, &b);
	sleep(1);
	post_ru_receive(b, 1, 0, 8);
	stop_hearing(&end_a);
	ru_post(a, SEND, .id = 1, .len = 8);
	received(b, 1);
	stop_hearing(&end_b);
	replace();
	post_ru_receive(b, 2, 0, 8);
	sleep(20);

	hear_again();
	sleep(3);
	expect_empty(b->recv_cq);
	expect_send(a, 1, IBV_WC_RETRY_EXC_ERR);
	ru_post(a, SEND, .id = 2, .len = 8);
	received(b, 2);
	sent(a, 2);
}

static void reset_b(void)
{
	expect_ok(move_to(b, IBV_QPS_RESET));
	expect_ok(move_to(b, IBV_QPS_RTS));
}

static void restart_b(void)
{
	expect_ok(keel_destroy_qp(b->qp));
	create_rank_qp(b, 2);
}

static void outage_with_reset(void)
{
	replace_in_outage(reset_b);
}

static void outage_with_restart(void)
{
	replace_in_outage(restart_b);
}

static void end_sender(void)
{
	sleep(1);
	expect_eq(contexts_at_b(), 1);
	expect_ok(keel_destroy_qp(a->qp));
	sleep(35);
	expect_eq(contexts_at_b(), 0);
}

/* The sender has heard nothing, and has sent a part of its message. The next gets the receive. */
static void outage_is_not_early_exit(void)
{
	new_ranks(JOB, NULL, &a, &b);
	post_ru_receive(b, 1, 0, RANK_MEMORY);
	stop_hearing(&end_a);
	ru_post(a, SEND, .len = RANK_MEMORY);
	end_sender();

	hear_again();
	create_rank_qp(a, 1);
	ru_post(a, SEND, .len = 8);
	expect_eq(received(b, 1).byte_len, 8);
}

/* The sender has heard only that there is no receive. */
static void outage_is_not_refused_exit(void)
{
	new_ranks(JOB, NULL, &a, &b);
	ru_post(a, SEND, .len = 8);
	end_sender();
}

/* The request of a fails between @least and @most seconds from now. */
static void expect_given_up(unsigned int least, unsigned int most)
{
	struct ibv_wc wc;

	ru_post(a, SEND, .len = 8);
	sleep(least);
	expect_empty(a->send_cq);
	sleep(most - least);
	expect_eq(ibv_poll_cq(a->send_cq, 1, &wc), 1);
	expect_eq(wc.status, IBV_WC_RETRY_EXC_ERR);
}

static void outage_for_ever(void)
{
	new_ranks(JOB, NULL, &a, &b);
	stop_hearing(&end_b);
	expect_given_up(920, 930);
	hear_again();
}

/* A host that answers is no outage, even if it cannot sign what it says. */
static void outage_is_not_absence(void)
{
	a = new_rank(&end_a, new_job(&end_a, JOB, SECRET), 1);
	aim(a, 0, &end_b, 2);
	note("no such job");
	expect_given_up(9, 13);
	b = new_rank(&end_b, new_job(&end_b, JOB, SECRET), 3);
	note("no such QP");
	expect_given_up(9, 13);
}

static void outage_is_not_missing_secret(void)
{
	a = new_rank(&end_a, new_job(&end_a, JOB, SECRET), 1);
	b = new_rank(&end_b, new_job(&end_b, JOB, NULL), 2);
	aim(a, 0, &end_b, 2);
	post_ru_receive(b, 1, 0, 8);
	expect_given_up(9, 13);
	expect_empty(b->recv_cq);
}

static const struct test_case cases[] = {
	CASE(device_queries),
	CASE(every_operation),
	CASE(with_a_secret),
	CASE(lists_and_inline),
	CASE(extended_cq),
	CASE(scarce_receives),
	CASE(lost_behind_a_refusal),
	CASE(lost_before_many_failures),
	CASE(late_peer),
	CASE(outage_of_open_flow),
	CASE(outage_of_opening_flow),
	CASE(outage_before_request),
	CASE(outage_with_reset),
	CASE(outage_with_restart),
	CASE(outage_for_ever),
	CASE(outage_is_not_early_exit),
	CASE(outage_is_not_refused_exit),
	CASE(outage_is_not_absence),
	CASE(outage_is_not_missing_secret),
	CASE(many_peers),
	CASE(slow_many_flows),
	CASE(peer_replaced),
	CASE(errors),
	CASE(isolation),
	CASE(states),
	CASE(revocation),
	CASE(successor_is_spared),
	CASE(cq_overrun),
	CASE(bad_rings),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
