// SPDX-License-Identifier: MIT
/*
 * Every rank of a job greets every other, through one QP and with no connection.
 *
 *	cc all_to_all.c $(pkg-config --cflags --libs libkeel) -o all_to_all
 *	keelctl job run --id 7 --peers FILE --user nobody -- ./all_to_all RANK
 *
 * A rank is an index in the job's table, and so a peer in FILE, counted from 0.
 */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <libkeel.h>

#define GREETING_SIZE 64

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s; try \"keelctl why\"", what, strerror(error));
}

static void *must(void *object, const char *what)
{
	check(object ? 0 : errno, what);
	return object;
}

/* The launcher has left a descriptor open, and says which and for what device. */
static struct keel_job *import_job(void)
{
	const char *name = getenv("KEEL_JOB_DEVICE"), *fd = getenv("KEEL_JOB_FD");
	struct ibv_device **device = must(ibv_get_device_list(NULL), "listing devices");
	struct keel_job *job;

	if (!name || !fd)
		errx(1, "start this with \"keelctl job run\"");
	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	check(*device ? 0 : ENODEV, name);
	check(keel_inherit_job(must(ibv_open_device(*device), name), atoi(fd), &job), "importing");
	return job;
}

/* The others will send to the QP number that the table has for this rank. */
static struct keel_qp *create_qp(struct keel_job *job, struct keel_job_key *key, unsigned int rank,
				 unsigned int ranks)
{
	struct keel_qp_init_attr attr = {
		.comp_mask	= KEEL_QP_MASK_SOURCE_QPN,
		.pd		= key->pd,
		.cap		= { ranks, ranks, 1, 1, GREETING_SIZE },
		.sq_sig_all	= 1,
		.job_key	= key,
		.src_id		= rank,
	};
	struct keel_ah_attr_ex self;

	check(keel_query_addr(job, rank, &self), "finding this rank in the table");
	attr.source_qpn = self.remote_qpn;
	attr.send_cq = must(ibv_create_cq(job->context, 2 * ranks, NULL, NULL, 0), "making a CQ");
	attr.recv_cq = attr.send_cq;
	return must(keel_create_qp(job->context, &attr), "making a QP");
}

static char *post_receives(struct keel_qp *qp, struct keel_job_key *key, unsigned int count)
{
	const struct keel_mr_init_attr attr = {
		.addr		= must(calloc(count, GREETING_SIZE), "allocating"),
		.length		= count * GREETING_SIZE,
		.access		= IBV_ACCESS_LOCAL_WRITE,
		.job_key	= key,
	};
	struct keel_mr *mr = must(keel_reg_mr(key->pd, &attr), "registering memory");

	for (size_t offset = 0; offset < attr.length; offset += GREETING_SIZE) {
		struct ibv_sge sge = { (uintptr_t)attr.addr + offset, GREETING_SIZE, mr->lkey };
		struct ibv_recv_wr wr = { .wr_id = offset, .sg_list = &sge, .num_sge = 1 }, *bad;

		check(keel_post_recv(qp, &wr, &bad), "posting a receive");
	}
	return attr.addr;
}

static void send_greetings(struct keel_qp *qp, unsigned int rank, unsigned int ranks)
{
	char text[GREETING_SIZE];

	keel_wr_start(qp);
	for (unsigned int peer = 0; peer < ranks; peer++) {
		int length = snprintf(text, sizeof(text), "hello %u, this is %u", peer, rank);

		keel_wr_send(qp);
		keel_wr_set_ru_addr(qp, NULL, peer);
		keel_wr_set_inline_data(qp, text, length);
	}
	check(keel_wr_complete(qp), "sending");
}

int main(int argc, char **argv)
{
	struct keel_job_attr attr;
	struct keel_job_key *key;
	unsigned int rank, ranks;
	struct keel_job *job;
	struct keel_qp *qp;
	char *greetings;

	if (argc != 2)
		errx(1, "usage: all_to_all RANK");
	rank = atoi(argv[1]);
	job = import_job();
	check(keel_query_job(job, &attr), "querying the job");
	ranks = attr.max_addr_entries;

	key = must(keel_create_jkey(must(ibv_alloc_pd(job->context), "making a PD"), job),
		   "making a job key");
	qp = create_qp(job, key, rank, ranks);
	greetings = post_receives(qp, key, ranks);
	send_greetings(qp, rank, ranks);

	for (unsigned int left = 2 * ranks; left; left--) {
		struct ibv_wc wc;

		while (!ibv_poll_cq(qp->base.send_cq, 1, &wc))
			sched_yield();
		if (wc.status)
			errx(1, "%s; try \"keelctl why\"", ibv_wc_status_str(wc.status));
		if (wc.opcode == IBV_WC_RECV)
			printf("job %u, from rank %u: %.*s\n", keel_wc_job_id(&wc),
			       keel_wc_src_id(&wc), (int)wc.byte_len, greetings + wc.wr_id);
	}
	return 0;
}
