// SPDX-License-Identifier: GPL-2.0
/* The libfabric provider with bad calls, bad packets, and peers and jobs that go. */
#include <rdma/fi_atomic.h>

#include "../../tools/fabric/wire.h"
#include "node.h"

#define ANY	FI_ADDR_UNSPEC
#define LONG	(EAGER_MAX + 1)
#define GONE	FI_EHOSTUNREACH, "the peer has gone"

static int ask_for(const struct fi_info *hints)
{
	struct fi_info *info;

	return fi_getinfo(FABRIC_VERSION, NULL, NULL, 0, hints, &info);
}

static void hints(void)
{
	static const u64 lacking[] = {
		FI_ATOMIC, FI_MULTI_RECV, FI_SOURCE, FI_TRIGGER, FI_FENCE, FI_RMA_EVENT, FI_HMEM,
		FI_COLLECTIVE, FI_MULTICAST,
	};
	struct fi_info *asked = usual_hints("keel");
	struct site a, b;

	expect_eq(ask_for(asked), -FI_ENODATA);
	new_sites(1, 1, 1, &a, &b);
	enter_site(&a);
	expect_ok(ask_for(asked));
	for_each_row(cap, lacking) {
		asked->caps ^= *cap;
		expect_eq(ask_for(asked), -FI_ENODATA);
		asked->caps ^= *cap;
	}
	asked->ep_attr->type = FI_EP_MSG;
	expect_eq(ask_for(asked), -FI_ENODATA);
	asked->ep_attr->type = FI_EP_RDM;
	asked->tx_attr->msg_order = FI_ORDER_WAW;
	expect_eq(ask_for(asked), -FI_ENODATA);
	asked->tx_attr->msg_order = FI_ORDER_SAS;
	expect_ok(ask_for(asked));
	asked->domain_attr->ep_cnt = 2 + one_device();
	expect_eq(ask_for(asked), -FI_ENODATA);
	asked->domain_attr->ep_cnt = 1;
	expect_ok(setenv("KEEL_JOB_ID", "2", 1));
	expect_eq(ask_for(asked), -FI_ENODATA);
	expect_ok(setenv("KEEL_JOB_ID", "1", 1));
	expect_ok(ask_for(asked));
	expect_ok(setenv("KEEL_JOB_FD", "0", 1));
	expect_eq(ask_for(asked), -FI_ENODATA);
}

static void bad_calls(void)
{
	struct couple c = new_couple(1);
	struct iovec two[2] = {};
	char buffer[2 * KIB] = {};

	expect_eq(fi_send(c.a->ep, buffer, 1, NULL, 1, NULL), -FI_EINVAL);
	expect_eq(fi_send(c.a->ep, buffer, 1, NULL, ANY, NULL), -FI_EINVAL);
	expect_eq(fi_sendv(c.a->ep, two, NULL, 2, 0, NULL), -FI_EINVAL);
	expect_eq(fi_inject(c.a->ep, buffer, c.a->info->tx_attr->inject_size + 1, 0), -FI_EMSGSIZE);
	expect_eq(fi_recvmsg(c.a->ep, &(struct fi_msg){ two, NULL, 1 }, FI_MULTI_RECV),
		  -FI_EBADFLAGS);
	expect_eq(fi_av_insert(c.a->av, buffer, 1, NULL, 0, NULL), 0);
	expect_eq(fi_atomic(c.a->ep, buffer, 1, NULL, 0, 0, 0, FI_UINT8, FI_SUM, NULL), -FI_ENOSYS);
	pass_message(c.a, 0, c.b, 10);
}

static void no_free_entry(void)
{
	struct node *only, extra;
	struct site a, b;

	new_sites(1, 0, 1, &a, &b);
	only = new_node(&b);
	expect_eq(open_node(&extra, only->info), -FI_EADDRNOTAVAIL);
	close_node(only);
	expect_ok(open_node(&extra, extra.info));
}

static u64 key_for(struct node *node, void *buffer, size_t size, u64 access)
{
	struct fid_mr *mr;

	expect_ok(fi_mr_reg(node->domain, buffer, size, access, 0, 0, 0, &mr, NULL));
	return fi_mr_key(mr);
}

static void expect_no_write(struct node *node, void *target, size_t size, u64 key)
{
	struct outcome written = {};

	expect_ok(fi_writedata(node->ep, random_buffer(size), size, NULL, 1, 0, (uintptr_t)target,
			       key, &written));
	expect_failure(&written, FI_EACCES, "the remote key does not open");
}

static void bad_key(void)
{
	struct couple c = new_couple(1);
	u8 *far = poisoned_buffer(LONG), *near = poisoned_buffer(LONG);
	u64 key = key_for(c.b, far, 100, FI_REMOTE_WRITE);
	struct outcome read = {}, written = {};
	struct fid_mr *small;

	expect_no_write(c.a, far, 10, key ^ 1);
	expect_no_write(c.a, far, 10, key | 1ULL << 32);
	expect_no_write(c.a, far + 95, 10, key);
	expect_no_write(c.a, far, LONG, key_for(c.b, far, LONG, FI_REMOTE_READ));
	expect_ok(fi_read(c.a->ep, near, 10, NULL, 0, (uintptr_t)far, key, &read));
	expect_failure(&read, FI_EACCES, "the remote key does not open");

	expect_ok(fi_mr_reg(c.a->domain, near, 10, FI_WRITE, 0, 0, 0, &small, NULL));
	expect_ok(fi_write(c.a->ep, near, 20, fi_mr_desc(small), 0, (uintptr_t)far, key, &written));
	expect_failure(&written, FI_EACCES, "the local descriptor does not open");

	pass_message(c.a, 0, c.b, LONG);
	expect_poisoned(far, LONG);
	expect_poisoned(near, LONG);
	expect(!unasked.done);
}

/* Both jobs have the same table, and so their endpoints have the same addresses and QP numbers. */
static void another_job(void)
{
	struct couple ours = new_couple(1), theirs = new_couple(2);
	struct outcome overheard = {}, sent = {};
	u8 *secret = poisoned_buffer(PAGE);
	struct name forged;
	int err;

	expect_ok(fi_recv(theirs.b->ep, secret, PAGE, NULL, ANY, &overheard));
	expect_eq(fi_av_insert(ours.a->av, theirs.b->address, 1, NULL, FI_SYNC_ERR, &err), 0);
	expect_eq(err, FI_EACCES);
	expect_no_write(ours.a, secret, 10, key_for(theirs.b, secret, PAGE, FI_REMOTE_WRITE));

	memcpy(&forged, theirs.b->address, sizeof(forged));
	forged.job = 1;
	expect_ok(fi_send(ours.a->ep, random_buffer(LONG), LONG, NULL, introduce(ours.a, &forged),
			  &sent));
	expect_failure(&sent, GONE);
	pass_message(ours.a, 0, ours.b, 10);
	expect(!overheard.done);
	expect_poisoned(secret, PAGE);
}

static void expect_peer_gone(struct node *node, struct outcome *sent, struct outcome *received)
{
	struct outcome later = {};

	expect_failure(sent, GONE);
	expect_failure(received, GONE);
	expect_ok(fi_send(node->ep, "", 1, NULL, 0, &later));
	expect_failure(&later, GONE);
	expect_eq(fi_inject(node->ep, "", 1, 0), -FI_EHOSTUNREACH);
}

static void wait_for_peer(struct node *node, struct outcome *sent, struct outcome *received)
{
	expect_ok(fi_tsend(node->ep, random_buffer(LONG), LONG, NULL, 0, 1, sent));
	expect_ok(fi_trecv(node->ep, NULL, 0, NULL, 0, 1, 0, received));
}

/* The offer has arrived, so the kernel has nothing under way that could fail. */
static void dead_peer(void)
{
	struct outcome sent = {}, received = {};
	struct couple c = new_couple(1);
	struct node *third = new_node(&c.site_b);

	wait_for_peer(c.a, &sent, &received);
	pass_message(c.a, 0, c.b, 10);
	close_node(c.b);
	expect_peer_gone(c.a, &sent, &received);
	pass_message(c.a, introduce(c.a, third->address), third, LONG);
}

/* The messages need more buffers than one peer gets, so the last has left only in part. */
static void dead_in_mid_message(void)
{
	enum { COUNT = 4 };
	struct outcome sent[COUNT] = {}, received[COUNT] = {};
	u8 *data = random_buffer(EAGER_MAX);
	struct couple c = new_couple(1);
	u64 receives = counter(&end_b, "rdma_recvs");

	for (int i = 0; i < COUNT; i++) {
		expect_ok(fi_recv(c.b->ep, poisoned_buffer(EAGER_MAX), EAGER_MAX, NULL, 0,
				  &received[i]));
		expect_ok(fi_send(c.a->ep, data, EAGER_MAX, NULL, 0, &sent[i]));
	}
	wait_until(counter(&end_b, "rdma_recvs") >= receives + 32);
	close_node(c.a);
	expect_done(&received[COUNT - 2]);
	expect_failure(&received[COUNT - 1], GONE);
}

/* Another endpoint takes its entry at once, and must get nothing that was meant for the first. */
static void replaced_peer(void)
{
	struct outcome sent = {}, received = {}, overheard = {};
	struct couple c = new_couple(1);

	pass_message(c.a, 0, c.b, 10);
	close_node(c.b);
	c.b = new_node(&c.site_b);
	expect_ok(fi_trecv(c.b->ep, NULL, 0, NULL, ANY, 1, 0, &overheard));
	wait_for_peer(c.a, &sent, &received);
	expect_peer_gone(c.a, &sent, &received);
	pass_message(c.a, introduce(c.a, c.b->address), c.b, LONG);
	expect(!overheard.done);
}

/* The kernel still has the flow that went to the first. */
static void successor(void)
{
	struct couple c = new_couple(1);

	pass_message(c.a, 0, c.b, 10);
	close_node(c.b);
	c.b = new_node(&c.site_b);
	pass_message(c.a, introduce(c.a, c.b->address), c.b, LONG);
}

/* A peer that only computes is not taken for dead, however often it is asked. */
static void busy_peer(void)
{
	struct outcome received = {};
	struct couple c = new_couple(1);
	u64 sent = counter(&end_a, "sent_pkts");

	expect_ok(fi_recv(c.a->ep, NULL, 0, NULL, 0, &received));
	wait_until(poll_node(c.a) || counter(&end_a, "sent_pkts") >= sent + 4);
	expect_ok(fi_inject(c.b->ep, NULL, 0, 0));
	expect_done(&received);
}

static void expect_stopped(struct couple *c, void (*stop)(struct couple *), int err,
			   const char *text)
{
	struct outcome sent = {}, received = {}, from_anyone = {}, later = {};

	wait_for_peer(c->a, &sent, &received);
	expect_ok(fi_trecv(c->a->ep, NULL, 0, NULL, ANY, 1, 0, &from_anyone));
	pass_message(c->a, 0, c->b, 10);
	stop(c);
	expect_failure(&sent, err, text);
	expect_failure(&received, err, text);
	expect_failure(&from_anyone, err, text);
	expect_ok(fi_send(c->a->ep, "", 1, NULL, 0, &later));
	expect_failure(&later, err, text);
	expect_eq(fi_cq_read(c->a->cq, &later.entry, 1), -err);
	enter_site(&c->site_a);
	expect_eq(ask_for(usual_hints("keel")), -FI_ENODATA);
	close_node(c->a);
}

static void revoke_job(struct couple *c)
{
	enter_netns(&end_a);
	expect_ok(keel_revoke_job(c->site_a.job));
}

static void revocation(void)
{
	struct couple c = new_couple(1);

	expect_stopped(&c, revoke_job, EKEYREVOKED, "job 1: the job has been revoked");
}

static void remove_device(struct couple *c)
{
	char command[64];

	enter_netns(&end_a);
	snprintf(command, sizeof(command), "rdma link delete %s", end_a.name);
	expect_ok(system(command));
}

static void unplugged(void)
{
	struct couple c = new_couple(1);

	expect_stopped(&c, remove_device, FI_ENODEV, "device has been removed");
}

/* Most members are plausible, so that the packet gets past the first checks. */
static size_t garble(struct header *header, u32 from_epoch, u32 to_epoch)
{
	*header = (struct header){
		.version = PROTOCOL_VERSION, .type = below(PACKET_TYPES), .flags = below(4),
		.from_epoch = from_epoch, .to_epoch = to_epoch, .message = below(3),
		.window = below(2), .length = below(2) ? 16 : random64() >> below(64),
		.offset = below(2) ? 0 : random64() >> below(64),
	};
	if (header->type == PACKET_NOTICE)
		header->type = PACKET_GRANT;
	if (!below(4))
		((u8 *)header)[below(sizeof(*header))] = random64();
	return below(8) ? sizeof(*header) + 16 * below(2) : below(10 * KIB);
}

/* A QP of the job that is not an endpoint sends them, each few as if from a new one. */
static void bad_packets(void)
{
	enum { ROUNDS = 150, ROOM = 20 * KIB, QPN = 3 };
	static struct outcome received[ROUNDS], directed;
	struct couple c = new_couple(1);
	u8 *landing = poisoned_buffer(ROOM);
	struct rank *rank = new_rank(&end_b, c.site_b.job, QPN + 1);
	struct name target;
	struct ibv_wc wc;

	keel_destroy_qp(rank->qp);
	create_rank_qp_as(rank, QPN, QPN);
	memcpy(&target, c.a->address, sizeof(target));
	for (int i = 0; i < RANK_DEPTH; i++)
		post_ru_receive(rank, 0, 16 * KIB, 16 * KIB);
	for (int round = 0; round < ROUNDS; round++) {
		expect_ok(fi_trecv(c.a->ep, landing, ROOM, NULL, ANY, 0, ~0ULL, &received[round]));
		while (ibv_poll_cq(rank->recv_cq, 1, &wc) == 1)
			post_ru_receive(rank, 0, 16 * KIB, 16 * KIB);
		for (int i = 0; i < 4; i++) {
			ru_post(rank, SEND, .index = target.index,
				.len = garble((void *)rank->memory, round + 1, target.epoch));
			poll_until(ibv_poll_cq(rank->send_cq, 1, &wc) == 1);
			unasked.done = false;
		}
	}

	/* A receive from anyone would match what is left of that. */
	expect_ok(fi_recv(c.a->ep, landing, ROOM, NULL, 0, &directed));
	expect_ok(fi_inject(c.b->ep, "still", 6, 0));
	expect_done(&directed);
	pass_message(c.a, 0, c.b, LONG);
	expect_poisoned(landing + ROOM, PAGE);
	close_node(c.a);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(hints), CASE(bad_calls), CASE(no_free_entry), CASE(bad_key), CASE(another_job),
		CASE(dead_peer), CASE(dead_in_mid_message), CASE(replaced_peer), CASE(successor),
		CASE(busy_peer), CASE(revocation), CASE(bad_packets), CASE(unplugged),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
