// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>

#include "rank.h"

#define REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct keel_job *new_job(struct end *end, u32 id, const char *secret)
{
	struct keel_job_attr attr = {
		.id = id, .max_addr_entries = 8, .sgid_index = end->gid_index,
		.comp_mask = secret ? KEEL_JOB_MASK_SECRET : 0,
	};

	if (secret)
		memcpy(attr.secret, secret, sizeof(attr.secret));
	return must(keel_alloc_job(end->ctx, &attr, NULL));
}

struct keel_mr *register_for(struct keel_job_key *key, void *memory, size_t length, int access)
{
	const struct keel_mr_init_attr attr = { KEEL_MR_MASK_IOVA, access, memory, length, key };

	return must(keel_reg_mr(key->pd, &attr));
}

void create_rank_qp_as(struct rank *rank, u32 qpn, u32 src_id)
{
	struct keel_qp_init_attr attr = {
		.comp_mask	= KEEL_QP_MASK_SOURCE_QPN,
		.pd		= rank->end->pd,
		.send_cq	= rank->send_cq,
		.recv_cq	= rank->recv_cq,
		.cap		= { RANK_DEPTH, RANK_DEPTH, 4, 4, 64 },
		.job_key	= rank->key,
		.src_id		= src_id,
		.source_qpn	= qpn,
		.qp_attr	= &(struct ibv_qp_attr){ .qp_access_flags = REMOTE },
		.qp_attr_mask	= IBV_QP_ACCESS_FLAGS,
	};

	rank->qp = must(keel_create_qp(rank->end->ctx, &attr));
}

void create_rank_qp(struct rank *rank, u32 qpn)
{
	create_rank_qp_as(rank, qpn, 1000 + qpn);
}

struct rank *new_rank(struct end *end, struct keel_job *job, u32 qpn)
{
	struct rank *rank = must(malloc(sizeof(*rank)));

	*rank = (struct rank){
		.end		= end,
		.job		= job,
		.key		= must(keel_create_jkey(end->pd, job)),
		.send_cq	= must(ibv_create_cq(end->ctx, 2 * RANK_DEPTH, NULL, NULL, 0)),
		.recv_cq	= must(ibv_create_cq(end->ctx, 2 * RANK_DEPTH, NULL, NULL, 0)),
		.memory		= must(aligned_alloc(PAGE, RANK_MEMORY)),
	};
	memset(rank->memory, RANK_POISON, RANK_MEMORY);
	rank->mr = register_for(rank->key, rank->memory, RANK_MEMORY,
				IBV_ACCESS_LOCAL_WRITE | REMOTE);
	create_rank_qp(rank, qpn);
	return rank;
}

struct keel_ah_attr_ex job_address(const struct end *from, const struct end *to, u32 qpn)
{
	return (struct keel_ah_attr_ex){ path_to(from, to->gid), qpn };
}

void aim(struct rank *rank, unsigned int index, const struct end *to, u32 qpn)
{
	struct keel_ah_attr_ex address = job_address(rank->end, to, qpn);

	expect_ok(keel_insert_addr(rank->job, &address, index));
}

/* On one device the two share a table, in which b is at index 0 and a is not. */
void new_ranks(u32 id, const char *secret, struct rank **a, struct rank **b)
{
	struct keel_job *job = new_job(&end_a, id, secret);
	int fd;

	*a = new_rank(&end_a, job, 1);
	if (one_device()) {
		expect_ok(keel_export_job(job, &fd));
		expect_ok(keel_import_job(end_b.ctx, fd, &job));
		close(fd);
	} else {
		job = new_job(&end_b, id, secret);
	}
	*b = new_rank(&end_b, job, 2);
	aim(*b, 0, &end_a, 1);
	aim(*a, 0, &end_b, 2);
}

void post_ru(struct rank *rank, struct ru_request r)
{
	struct keel_qp *qp = rank->qp;

	keel_wr_start(qp);
	qp->wr_id = r.id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (r.op == IBV_WR_SEND)
		keel_wr_send(qp);
	else if (r.op == IBV_WR_SEND_WITH_IMM)
		keel_wr_send_imm(qp, htonl(r.imm));
	else if (r.op == IBV_WR_RDMA_WRITE)
		keel_wr_rdma_write(qp, r.rkey, r.remote);
	else if (r.op == IBV_WR_RDMA_WRITE_WITH_IMM)
		keel_wr_rdma_write_imm(qp, r.rkey, r.remote, htonl(r.imm));
	else
		keel_wr_rdma_read(qp, r.rkey, r.remote);
	keel_wr_set_ru_addr(qp, NULL, r.index);
	if (r.jkey)
		keel_wr_set_job_key(qp, r.jkey);
	keel_wr_set_sge(qp, r.lkey ?: rank->mr->lkey, r.at, r.len);
	expect_ok(keel_wr_complete(qp));
}

void post_ru_receive(struct rank *rank, u64 id, u32 at, u32 len)
{
	struct ibv_sge sge = { at, len, rank->mr->lkey };
	struct ibv_recv_wr wr = { id, NULL, &sge, 1 }, *bad;

	expect_ok(keel_post_recv(rank->qp, &wr, &bad));
}

void check_poisoned(const u8 *memory, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (memory[i] != RANK_POISON)
			fail("byte %zu has been written to", i);
}
