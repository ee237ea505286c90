// SPDX-License-Identifier: GPL-2.0
/* What the libfabric provider promises an application that does nothing wrong. */
#include <pthread.h>
#include <sys/resource.h>

#include "../../tools/fabric/wire.h"
#include "node.h"

#define ANY		FI_ADDR_UNSPEC
#define CQ_DATA		0xfedcba9876543210

/* Around the limits of an inline packet, any packet, an eager message and a window. */
static const size_t sizes[] = {
	0, 1, 152, 153, PAYLOAD_MAX, PAYLOAD_MAX + 1, EAGER_MAX, EAGER_MAX + 1, WINDOW_MAX,
	WINDOW_MAX + 1, 5 * WINDOW_MAX + 3,
};

static ssize_t receive_with(struct node *node, void *buffer, size_t size, u64 tag, u64 flags,
			    struct outcome *outcome)
{
	const struct fi_msg_tagged msg = {
		&(struct iovec){ buffer, size }, NULL, 1, ANY, tag, 0, outcome,
	};

	outcome->done = false;
	return fi_trecvmsg(node->ep, &msg, flags | FI_COMPLETION);
}

static bool has_arrived(struct node *node, u64 tag, u64 flags, struct outcome *peeked)
{
	expect_ok(receive_with(node, NULL, 0, tag, FI_PEEK | flags, peeked));
	poll_until(peeked->done);
	expect(!peeked->entry.err || peeked->entry.err == FI_ENOMSG);
	return !peeked->entry.err;
}

static void send_tagged(struct couple *c, size_t size, bool expected)
{
	u8 *data = random_buffer(size), *landing = poisoned_buffer(size);
	struct outcome sent = {}, received = {};

	if (expected)
		expect_ok(fi_trecv(c->b->ep, landing, size + 5, NULL, 0, size, 0, &received));
	expect_ok(fi_tsenddata(c->a->ep, data, size, NULL, CQ_DATA, 0, size, &sent));
	if (!expected) {
		wait_until(has_arrived(c->b, size, 0, &received));
		expect_eq(received.entry.len, size);
		expect_ok(receive_with(c->b, landing, size + 5, size, 0, &received));
	}
	expect_done(&sent);
	expect_done(&received);
	expect_eq(sent.entry.flags, FI_TAGGED | FI_SEND);
	expect_eq(received.entry.flags, FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
	expect_eq(received.entry.len, size);
	expect_eq(received.entry.tag, size);
	expect_eq(received.entry.data, CQ_DATA);
	expect_ok(memcmp(landing, data, size));
	expect_poisoned(landing + size, PAGE);
}

static void every_size(void)
{
	struct couple c = new_couple(1);

	for_each_row(size, sizes) {
		note("%zu bytes", *size);
		pass_message(c.b, 0, c.a, *size);
		send_tagged(&c, *size, true);
		send_tagged(&c, *size, false);
	}
	close_node(c.a);
	close_node(c.b);
}

/* Short messages would overtake long ones, and any two may change places on the wire. */
static void order(void)
{
	enum { COUNT = 300, LONGEST = 160 * KIB };
	static struct outcome sent[COUNT], received[COUNT];
	u8 *data = random_buffer(COUNT + LONGEST), *landing[COUNT];
	struct couple c = new_couple(1);
	size_t size[COUNT];

	for (int i = 0; i < COUNT; i++) {
		size[i] = below(below(8) ? 300 : LONGEST);
		expect_ok(fi_tsend(c.a->ep, data + i, size[i], NULL, 0, 7, &sent[i]));
	}
	for (int i = 0; i < COUNT; i++) {
		landing[i] = must(malloc(LONGEST));
		expect_ok(fi_trecv(c.b->ep, landing[i], LONGEST, NULL, below(2) ? 0 : ANY, 7, 0,
				   &received[i]));
		if (!below(20))
			expect_done(&received[i]);
	}
	for (int i = 0; i < COUNT; i++) {
		note("message %d", i);
		expect_done(&sent[i]);
		expect_done(&received[i]);
		expect_eq(received[i].entry.len, size[i]);
		expect_ok(memcmp(landing[i], data + i, size[i]));
	}
}

static void matching(void)
{
	struct outcome plain = {}, directed = {}, masked = {}, unmatched = {};
	struct couple c = new_couple(1);
	struct node *third = new_node(&c.site_a);
	char got[5] = "....";

	introduce(third, c.b->address);
	expect_ok(fi_recv(c.b->ep, &got[0], 1, NULL, ANY, &plain));
	expect_ok(fi_trecv(c.b->ep, &got[1], 1, NULL, ANY, 0x99, 0, &unmatched));
	expect_ok(fi_trecv(c.b->ep, &got[2], 1, NULL, introduce(c.b, third->address), 0x12, 0,
			   &directed));
	expect_ok(fi_trecv(c.b->ep, &got[3], 1, NULL, ANY, 0x10, 0x0f, &masked));

	expect_ok(fi_tinject(c.a->ep, "m", 1, 0, 0x12));
	expect_done(&masked);
	expect_eq(masked.entry.tag, 0x12);
	expect_ok(fi_tinject(third->ep, "d", 1, 0, 0x12));
	expect_ok(fi_inject(c.a->ep, "p", 1, 0));
	expect_done(&directed);
	expect_done(&plain);
	expect_ok(fi_cancel(&c.b->ep->fid, &unmatched));
	expect_failure(&unmatched, FI_ECANCELED, "cancelled");
	expect_ok(strcmp(got, "p.dm"));
	expect(!unasked.done);
}

/* This is how MPI_Mprobe() and MPI_Mrecv() work. */
static void claiming(void)
{
	static const size_t lengths[] = { 100, 20 * KIB, 200 * KIB };
	struct couple c = new_couple(1);

	for_each_row(size, lengths) {
		u8 *data = random_buffer(*size + 2), *landing = poisoned_buffer(*size);
		struct outcome sent[3] = {}, claim, other;

		for (int i = 0; i < 3; i++)
			expect_ok(fi_tsend(c.a->ep, data + i, *size, NULL, 0, 5, &sent[i]));
		wait_until(has_arrived(c.b, 5, FI_CLAIM, &claim));
		wait_until(has_arrived(c.b, 5, FI_DISCARD, &other));
		expect_ok(receive_with(c.b, landing, *size, 5, 0, &other));
		expect_done(&other);
		expect_ok(memcmp(landing, data + 2, *size));
		expect_ok(receive_with(c.b, landing, *size, 5, FI_CLAIM, &claim));
		expect_done(&claim);
		expect_ok(memcmp(landing, data, *size));
		for_each_row(outcome, sent)
			expect_done(outcome);
		expect(!has_arrived(c.b, 5, 0, &other));
	}
}

static void truncation(void)
{
	static const size_t cuts[][2] = {
		{ 100, 0 }, { 100, 99 }, { 9 * KIB, 10 }, { MIB, 0 }, { MIB, 10 },
		{ MIB, 300 * KIB + 1 },
	};
	struct couple c = new_couple(1);

	for_each_row(cut, cuts) {
		size_t size = (*cut)[0], room = (*cut)[1];
		u8 *data = random_buffer(size), *landing = poisoned_buffer(room);
		struct outcome sent = {}, received = {};

		note("%zu bytes into %zu", size, room);
		expect_ok(fi_recv(c.b->ep, landing, room, NULL, ANY, &received));
		expect_ok(fi_send(c.a->ep, data, size, NULL, 0, &sent));
		expect_done(&sent);
		expect_failure(&received, FI_ETRUNC, "longer than the receive");
		expect_eq(received.entry.len, room);
		expect_eq(received.entry.olen, size - room);
		expect_ok(memcmp(landing, data, room));
		expect_poisoned(landing + room, PAGE);
	}
}

static struct fid_mr *register_at(struct node *node, void *buffer, size_t size)
{
	const u64 access = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
	struct fid_mr *mr;

	expect_ok(fi_mr_reg(node->domain, buffer, size, access, 0, 0, 0, &mr, NULL));
	return mr;
}

static void write_and_read(struct couple *c, size_t size, bool registered)
{
	u8 *near = random_buffer(size), *far = poisoned_buffer(size);
	struct fid_mr *local = register_at(c->a, near, size);
	struct fid_mr *remote = register_at(c->b, far, size);
	void *desc = registered ? fi_mr_desc(local) : NULL;
	struct outcome written = {}, read = {};

	unasked.done = false;
	expect_ok(fi_writedata(c->a->ep, near, size, desc, CQ_DATA, 0, (uintptr_t)far,
			       fi_mr_key(remote), &written));
	expect_done(&unasked);
	expect_ok(memcmp(far, near, size));
	expect_eq(unasked.entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	expect_eq(unasked.entry.data, CQ_DATA);
	expect_done(&written);
	expect_poisoned(far + size, PAGE);

	/* The target has no part in it. */
	fill_random(far, size);
	expect_ok(fi_read(c->a->ep, near, size, desc, 0, (uintptr_t)far, fi_mr_key(remote), &read));
	wait_until(poll_node(c->a));
	expect_done(&read);
	expect_ok(memcmp(near, far, size));
	expect_ok(fi_close(&local->fid));
	expect_ok(fi_close(&remote->fid));
}

static void rma(void)
{
	static const size_t lengths[] = { 1, PAYLOAD_MAX, PAYLOAD_MAX + 1, 2 * MIB + 5 };
	struct couple c = new_couple(1);
	char far[] = "......";

	for_each_row(size, lengths) {
		note("%zu bytes", *size);
		write_and_read(&c, *size, true);
		write_and_read(&c, *size, false);
	}
	expect_ok(fi_inject_write(c.a->ep, "word", 4, 0, (uintptr_t)far + 1,
				  fi_mr_key(register_at(c.b, far, sizeof(far)))));
	poll_until(!strcmp(far, ".word."));
}

/* The data lands while the receiver makes no call, so nothing can have copied it there. */
static void no_bounce_buffer(void)
{
	u8 *data = random_buffer(MIB), *landing = poisoned_buffer(MIB);
	struct outcome sent = {}, received;
	struct couple c = new_couple(1);

	expect_ok(fi_tsend(c.a->ep, data, MIB, NULL, 0, 1, &sent));
	wait_until(has_arrived(c.b, 1, 0, &received));
	expect_ok(receive_with(c.b, landing, MIB, 1, 0, &received));
	wait_until(poll_node(c.a));
	expect_done(&sent);
	expect_ok(memcmp(landing, data, MIB));
	expect_done(&received);
}

/* The endpoints' own buffers are more than the limit, so nothing else can be pinned. */
static void no_memlock(void)
{
	struct node from, to;
	struct fi_info *info;
	struct site a, b;

	new_sites(1, 2, 0, &a, &b);
	enter_site(&a);
	drop_privilege();
	expect_ok(fi_getinfo(FABRIC_VERSION, NULL, NULL, 0, usual_hints("keel"), &info));
	expect_ok(open_node(&from, info));
	expect_ok(open_node(&to, info));
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * KIB, 64 * KIB }));
	pass_message(&from, introduce(&from, to.address), &to, MIB + 300 * KIB + 3);
}

static void slow_receiver(void)
{
	enum { COUNT = 2000, SIZE = 4 * KIB, INJECTS_MAX = 8192 };
	static struct outcome sent[COUNT];
	u8 *data = random_buffer(2 * INJECTS_MAX + SIZE), landing[SIZE];
	struct couple c = new_couple_among(1, 256);
	struct outcome received;
	u32 kept = 0, injected;

	for (int i = 0; i < COUNT; i++)
		expect_ok(fi_tsend(c.a->ep, data + i, SIZE, NULL, 0, 1, &sent[i]));

	/* What nobody receives does not hold up a message that is waited for. */
	pass_message(c.a, 0, c.b, 10);

	/* A send is over once the receiver has its data, so this is what the receiver holds. */
	for_each_row(outcome, sent)
		kept += outcome->done ? SIZE : 0;
	expect(kept && kept <= 256 * KIB);

	/* A sender that never waits for a completion is made to. */
	for (injected = 0; injected < INJECTS_MAX; injected++)
		poll_until(!fi_tinject(c.a->ep, data + injected, KIB, 0, 2));
	for (; injected < INJECTS_MAX + 256; injected++) {
		pass_message(c.a, 0, c.b, 10);
		if (fi_tinject(c.a->ep, data + injected, KIB, 0, 2) == -FI_EAGAIN)
			break;
	}
	expect(injected < INJECTS_MAX + 256);

	for (u32 i = 0; i < COUNT + injected; i++) {
		note("message %u", i);
		expect_ok(receive_with(c.b, landing, SIZE, i < COUNT ? 1 : 2, 0, &received));
		expect_done(&received);
		expect_ok(memcmp(landing, data + (i < COUNT ? i : i - COUNT), received.entry.len));
	}
	for_each_row(outcome, sent)
		expect_done(outcome);
}

/* MPI calls a program unsafe that sends so much before it receives, but they exist. */
static void all_sent_first(void)
{
	enum { COUNT = 20000 };
	struct couple c = new_couple(1);
	struct outcome received;
	int got;

	for (int i = 0; i < COUNT; i++)
		poll_until(!fi_tinject(c.a->ep, &i, sizeof(i), 0, 1));
	for (int i = 0; i < COUNT; i++) {
		expect_ok(receive_with(c.b, &got, sizeof(got), 1, 0, &received));
		expect_done(&received);
		expect_eq(got, i);
	}
}

/* The receives of two peers are full, and many more messages wait for each. */
static void busy_peers(void)
{
	enum { COUNT = 300, SIZE = 200 };
	static struct outcome sent[2][COUNT];
	struct couple c = new_couple(1);
	struct node *busy[] = { new_node(&c.site_a), new_node(&c.site_b) };
	u8 *data = random_buffer(SIZE);
	struct outcome urgent = {};

	for (int i = 0; i < 2; i++) {
		fi_addr_t address = introduce(c.a, busy[i]->address);

		for (int j = 0; j < COUNT; j++)
			expect_ok(fi_send(c.a->ep, data, SIZE, NULL, address, &sent[i][j]));
	}
	for (int i = 0; i < 2; i++)
		wait_until((poll_node(c.a), sent[i][127].done));
	expect_ok(fi_send(c.a->ep, data, SIZE, NULL, 0, &urgent));
	wait_until((poll_node(c.a), urgent.done));
	for (int i = 0; i < 2; i++)
		expect_done(&sent[i][COUNT - 1]);
}

/* The sender makes no call after its last message, as when a rank goes on to compute. */
static void burst(void)
{
	enum { COUNT = 100 };
	struct couple c = new_couple(1);
	struct outcome received;
	int got;

	for (int i = 0; i < COUNT; i++)
		wait_until(!fi_tinject(c.a->ep, &i, sizeof(i), 0, 1));
	for (int i = 0; i < COUNT; i++) {
		expect_ok(receive_with(c.b, &got, sizeof(got), 1, 0, &received));
		wait_until((poll_node(c.b), received.done));
		expect_eq(got, i);
	}
}

static void *sleep_for_entry(void *node)
{
	struct fi_cq_tagged_entry entry;

	return (void *)fi_cq_sread(((struct node *)node)->cq, &entry, 1, NULL, -1);
}

static void sleeping(void)
{
	u8 *data = random_buffer(MIB), *landing = poisoned_buffer(MIB);
	struct couple c = new_couple(1);
	struct fi_cq_tagged_entry entry;
	pthread_t thread;
	void *result;

	limit_time(PATIENCE);
	expect_eq(fi_cq_sread(c.b->cq, &entry, 1, NULL, 10), -FI_EAGAIN);
	expect_ok(pthread_create(&thread, NULL, sleep_for_entry, c.b));
	expect_ok(fi_recv(c.b->ep, landing, MIB, NULL, ANY, NULL));
	expect_ok(fi_send(c.a->ep, data, MIB, NULL, 0, NULL));
	expect_eq(fi_cq_sread(c.a->cq, &entry, 1, NULL, -1), 1);
	expect_ok(pthread_join(thread, &result));
	expect_eq((ssize_t)result, 1);
	expect_ok(memcmp(landing, data, MIB));

	expect_ok(pthread_create(&thread, NULL, sleep_for_entry, c.b));
	expect_ok(fi_cq_signal(c.b->cq));
	expect_ok(pthread_join(thread, &result));
	expect_eq((ssize_t)result, -FI_EAGAIN);
}

/* An application cannot wait for an injected message, so closing does. */
static void last_words(void)
{
	struct couple c = new_couple(1);
	struct outcome received = {};
	char word[4];

	expect_ok(fi_inject(c.a->ep, "bye", 4, 0));
	close_node(c.a);
	expect_ok(fi_recv(c.b->ep, word, sizeof(word), NULL, 0, &received));
	expect_done(&received);
	expect_ok(strcmp(word, "bye"));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(every_size), CASE(order), CASE(matching), CASE(claiming), CASE(truncation),
		CASE(rma), CASE(no_bounce_buffer), CASE(no_memlock), CASE(slow_receiver),
		CASE(all_sent_first), CASE(busy_peers), CASE(burst), CASE(sleeping),
		CASE(last_words),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
