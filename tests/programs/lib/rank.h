/* SPDX-License-Identifier: GPL-2.0 */
/* A rank: an RU QP with its key, its CQs and one region that is bound to its job. */
#ifndef TESTS_RANK_H
#define TESTS_RANK_H

#include <libkeel.h>

#include "pair.h"

#define RANK_MEMORY	(512 * KIB)	/* at the iova 0 */
#define RANK_DEPTH	255
#define RANK_POISON	0xa5

struct rank {
	struct end *end;
	struct keel_job *job;
	struct keel_job_key *key;
	struct ibv_cq *send_cq, *recv_cq;
	struct keel_qp *qp;
	struct keel_mr *mr;
	u8 *memory;
};

/* With a table of 8 entries. @secret is NULL, or 16 bytes. */
struct keel_job *new_job(struct end *end, u32 id, const char *secret);

/* The QP's source id is 1000 more than its number. */
struct rank *new_rank(struct end *end, struct keel_job *job, u32 qpn);
void create_rank_qp(struct rank *rank, u32 qpn);
void create_rank_qp_as(struct rank *rank, u32 qpn, u32 src_id);
struct keel_mr *register_for(struct keel_job_key *key, void *memory, size_t length, int access);

struct keel_ah_attr_ex job_address(const struct end *from, const struct end *to, u32 qpn);
void aim(struct rank *rank, unsigned int index, const struct end *to, u32 qpn);

/* QP 1 at end a and QP 2 at end b, each with the other at index 0. */
void new_ranks(u32 id, const char *secret, struct rank **a, struct rank **b);

struct ru_request {
	enum ibv_wr_opcode op;
	u64 id;
	unsigned int index;
	u32 at, len;		/* in the rank's memory */
	u32 lkey;		/* 0 for the rank's; so is jkey */
	u32 jkey;
	u32 rkey;
	u64 remote;
	u32 imm;
};

void post_ru(struct rank *rank, struct ru_request request);
void post_ru_receive(struct rank *rank, u64 id, u32 at, u32 len);
void check_poisoned(const u8 *memory, size_t length);

#define ru_post(rank, opcode, ...) \
	marked(post_ru(rank, (struct ru_request){ .op = IBV_WR_##opcode, __VA_ARGS__ }))
#define expect_poisoned(...) marked(check_poisoned(__VA_ARGS__))

#endif
