// SPDX-License-Identifier: GPL-2.0
/* A plain TCP socket at end a plays a peer that breaks the rules. */
#include <endian.h>
#include <netinet/tcp.h>

#include "lib/mpa.h"
#include "lib/pair.h"

struct victim {
	int fd;				/* the peer's end */
	struct side side;
};

static void say(int fd, const void *bytes, size_t length)
{
	expect_eq(send(fd, bytes, length, MSG_NOSIGNAL), length);
}

static void hear(int fd, void *bytes, size_t length)
{
	wait_until(readable(fd));
	expect_eq(recv(fd, bytes, length, MSG_WAITALL), length);
}

static void expect_closed(int fd)
{
	char byte;

	wait_until(readable(fd));
	expect(recv(fd, &byte, 1, 0) <= 0);
	close(fd);
}

static void greet(int fd, const char *key, u8 flags, u8 revision, u32 depths, u16 length)
{
	u8 bytes[KIB] = {};

	say(fd, bytes, encode_greeting(bytes, key, flags, revision, depths, length));
}

/* Returns its flags. */
static u8 hear_greeting(int fd, const char *key)
{
	u8 bytes[KIB];

	hear(fd, bytes, 20);
	expect_same(bytes, key, 16);
	if (bytes[19])
		hear(fd, bytes + 20, bytes[19]);
	return bytes[16];
}

/* Checks its CRC, and returns it. */
static const u8 *hear_frame(int fd)
{
	static u8 bytes[65544];
	size_t end;

	hear(fd, bytes, 2);
	end = (bytes[0] * 256 + bytes[1] + 5) / 4 * 4;
	hear(fd, bytes + 2, end + 2);
	expect_eq(*(u32 *)(bytes + end), crc32c(bytes, end));
	return bytes;
}

static void expect_terminate(int fd, u16 code)
{
	const u8 *bytes = hear_frame(fd);

	expect_eq(bytes[3] & 15, TERMINATE);
	expect_eq(bytes[20] * 256 + bytes[21], code);
	expect_closed(fd);
}

/* Connected with revision 1 and CRCs. It has one receive, and takes one read. */
static struct victim *new_victim(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1);
	struct victim *v = must(malloc(sizeof(*v)));

	create_side(&v->side, &end_b, &v->side, (struct setup){ .size = 64 * KIB });
	post_recv(&v->side, .len = 64);
	v->fd = dial(listener);
	greet(v->fd, REQUEST, CRC, 1, 0, 0);
	v->side.id = expect_cm(listener, CONNECT_REQUEST).cm.id;
	expect(!rdma_accept(at(v->side.id), &(struct rdma_conn_param){
		.qp_num = v->side.qp->qp_num, .responder_resources = 1, .initiator_depth = 1,
	}));
	expect_cm(v->side.id, ESTABLISHED);
	expect_eq(hear_greeting(v->fd, REPLY), CRC);
	return v;
}

static void bad_requests(void)
{
	static const struct {
		const char *key;
		u8 flags, revision;
		u16 length;
		bool is_rejected;
	} rows[] = {
		{ "GET / HTTP/1.1\r\n" },
		{ REPLY, 0, 1 },
		{ REQUEST, 0, 1, 513 },
		{ REQUEST, ENHANCED, 2, 3 },
		{ REQUEST, 0, 1, 256, true },
		{ REQUEST, MARKERS, 1, 0, true },
		{ REQUEST, 0, 0, 0, true },
		{ REQUEST, 0, 3, 0, true },
	};
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1);
	u64 count = counter(&end_b, "cm_drop_malformed");

	for_each_row(row, rows) {
		int fd = dial(listener);

		note("row %td", row - rows);
		greet(fd, row->key, row->flags, row->revision, 0, row->length);
		expect(!row->is_rejected || hear_greeting(fd, REPLY) & REJECT);
		expect_closed(fd);
		count++;
		wait_until(counter(&end_b, "cm_drop_malformed") == count);
	}
	expect_quiet(listener);
}

static void bad_replies(void)
{
	static const struct {
		const char *key;
		u8 flags;
		u32 depths;
		u16 code;
	} rows[] = {
		{ "SSH-2.0-server\r\n" },
		{ REQUEST },
		{ REPLY, MARKERS },
		{ REPLY, ENHANCED | CRC, 129, 0x2006 },
		{ REPLY, ENHANCED | CRC, 0x80004000, 0x2007 },
	};
	struct sockaddr *addr = address_of(&end_b, 7996);
	int server;

	enter_netns(&end_b);
	server = socket(addr->sa_family, SOCK_STREAM, 0);
	expect(!bind(server, addr, sizeof(struct sockaddr_in6)) && !listen(server, 1));
	for_each_row(row, rows) {
		struct rdma_cm_id *id = new_client(RDMA_PS_TCP, addr);
		int fd;

		note("row %td", row - rows);
		expect(!rdma_connect(id, own_qp(id)));
		fd = accept(server, NULL, NULL);
		expect_eq(hear_greeting(fd, REQUEST), ENHANCED);
		greet(fd, row->key, row->flags, 2, row->depths, 4);
		expect_cm_status(id, CONNECT_ERROR, -EPROTO);
		if (row->code)
			expect_terminate(fd, row->code);
		expect_quiet(id);
	}
}

static void bad_frames(void)
{
	enum { GOOD = VERSIONS | LAST };
	static const struct {
		struct fpdu frame;
		u16 code;
		const char *counter;
		int flipped;			/* a byte to spoil once the CRC is taken */
	} rows[] = {
		{ { GOOD | SEND, .msn = 1, .length = 8 }, 0x2002, "drop_bad_crc", 21 },
		{ { LAST | 0x240 | SEND, .msn = 1 }, 0x1206, "drop_malformed" },
		{ { LAST | 0x180 | SEND, .msn = 1 }, 0x0205, "drop_malformed" },
		{ { GOOD | 8, .msn = 1 }, 0x0206, "drop_malformed" },
		{ { GOOD | TAGGED | SEND }, 0x0206, "drop_malformed" },
		{ { GOOD | WRITE }, 0x0206, "drop_malformed" },
		{ { GOOD | SEND, .queue = 1, .msn = 1 }, 0x1201, "drop_malformed" },
		{ { GOOD | READ, .queue = 1, .msn = 1, .length = 27 }, 0x02ff, "drop_malformed" },
		{ { GOOD | SEND, .msn = 2 }, 0x1203, "drop_sequence" },
		{ { GOOD | READ, .queue = 1, .length = 28 }, 0x1203, "drop_sequence" },
		{ { GOOD | SEND, .msn = 1, .offset = 4 }, 0x1204, "drop_sequence" },
		{ { GOOD | TAGGED | RESPONSE, 1, .length = 8 }, 0x0207, "drop_sequence" },
		{ { GOOD | SEND, .msn = 1, .length = 65 }, 0x1205, "drop_too_long" },
		{ { GOOD | TAGGED | WRITE, 77, .length = 8 }, 0x1100, "drop_access" },
		{ { GOOD | SEND_INVALIDATE, 77, .msn = 1 }, 0x0109, "drop_access" },
	};

	for_each_row(row, rows) {
		u64 before = counter(&end_b, row->counter);
		struct victim *v = new_victim();
		u8 bytes[128];
		size_t size = encode_fpdu(&row->frame, bytes);

		note("row %td", row - rows);
		bytes[row->flipped] ^= !!row->flipped;
		say(v->fd, bytes, size);
		expect_terminate(v->fd, row->code);
		expect_cm(v->side.id, DISCONNECTED);
		expect_eq(counter(&end_b, row->counter), before + 1);
		expect(next_wc(v->side.recv_cq).status != IBV_WC_SUCCESS);
		expect_untouched(&v->side);
	}
}

static void terminate_in_place_of_ready(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1), *id;
	int fd = dial(listener);
	u8 bytes[128];

	greet(fd, REQUEST, ENHANCED, 2, 0x80008000, 4);
	id = expect_cm(listener, CONNECT_REQUEST).cm.id;
	expect(!rdma_accept(id, own_qp(id)));
	say(fd, bytes, encode_fpdu(&(struct fpdu){
		VERSIONS | LAST | TERMINATE, .queue = 2, .msn = 1, .length = 4
	}, bytes));
	expect_cm_status(id, CONNECT_ERROR, -ECONNRESET);
}

static void too_many_reads(void)
{
	struct fpdu frame = { VERSIONS | LAST | READ, .queue = 1, .msn = 1, .length = 28 };
	struct victim *v = new_victim();
	u8 bytes[128];
	size_t size = encode_fpdu(&frame, bytes);

	frame.msn++;
	say(v->fd, bytes, size + encode_fpdu(&frame, bytes + size));
	expect_terminate(v->fd, 0x1202);
}

static void response_too_long(void)
{
	struct victim *v = new_victim();
	u8 bytes[128];

	post(&v->side, IBV_WR_RDMA_READ, .len = 8);
	say(v->fd, bytes, encode_fpdu(&(struct fpdu){
		VERSIONS | LAST | TAGGED | RESPONSE, be32toh(*(u32 *)(hear_frame(v->fd) + 20)),
		.length = 9,
	}, bytes));
	expect_terminate(v->fd, 0x0207);
	expect_send(&v->side, 0, IBV_WC_BAD_RESP_ERR);
	expect_untouched(&v->side);
}

/* It acknowledges a read request, and then forgets the connection without a word. */
static void vanishes_during_read(void)
{
	struct victim *v = new_victim();
	int on = 1;

	post(&v->side, IBV_WR_RDMA_READ, .len = 8);
	hear_frame(v->fd);
	expect_ok(setsockopt(v->fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof(on)));
	expect_ok(setsockopt(v->fd, IPPROTO_TCP, TCP_REPAIR, &on, sizeof(on)));
	close(v->fd);
	expect_send(&v->side, 0, IBV_WC_WR_FLUSH_ERR);
	expect_cm(v->side.id, DISCONNECTED);
}

/* Neither is against the rules. */
static void largest_frame_and_single_bytes(void)
{
	enum { LENGTH = 65535 - 14 };
	static u8 data[LENGTH], bytes[LENGTH + 32];
	struct victim *v = new_victim();
	size_t size;

	fill_random(data, LENGTH);
	say(v->fd, bytes, encode_fpdu(&(struct fpdu){
		VERSIONS | LAST | TAGGED | WRITE, v->side.mr->rkey,
		.offset = (uintptr_t)v->side.mem, .length = LENGTH, .payload = data,
	}, bytes));
	size = encode_fpdu(&(struct fpdu){
		VERSIONS | LAST | SEND, .msn = 1, .length = 7, .payload = data
	}, bytes);
	for (size_t i = 0; i < size; i++)
		say(v->fd, bytes + i, 1);
	expect_eq(received(&v->side, 0).byte_len, 7);
	expect_same(v->side.mem, data, LENGTH);
}

/* The frame is in the provider's own buffer while it waits, and nothing comes after it. */
static void pieces_before_receive(void)
{
	u64 waits = counter(&end_b, "receive_waits");
	struct victim *v = new_victim();
	u8 data[40], bytes[128];

	fill_random(data, sizeof(data));
	for (u32 msn = 1; msn <= 2; msn++) {
		size_t size = encode_fpdu(&(struct fpdu){
			VERSIONS | LAST | SEND, .msn = msn, .length = 20 * msn, .payload = data
		}, bytes);

		for (size_t i = 0; i < size; i++)
			say(v->fd, bytes + i, 1);
	}
	received(&v->side, 0);
	wait_until(counter(&end_b, "receive_waits") == waits + 1);
	post_recv(&v->side, .len = 64);
	expect_eq(received(&v->side, 0).byte_len, 40);
	expect_same(v->side.mem, data, 40);
}

static void closes_in_mid_frame(void)
{
	u64 stalled = counter(&end_b, "drop_stalled");
	struct victim *v = new_victim();

	say(v->fd, "\0\x40\x41", 3);
	expect_ok(shutdown(v->fd, SHUT_WR));
	expect_terminate(v->fd, 0x2001);
	expect_eq(counter(&end_b, "drop_stalled"), stalled + 1);
}

/* The suite gives the seconds for which a peer may stall. */
static void sleep_until_limit(double start, int offset)
{
	double left = start + atoi(must(getenv("STALL_LIMIT"))) + offset - now();

	expect(left > 0);
	usleep(left * 1e6);
}

/* Its peer reads nothing, and so shuts its window. */
static struct victim *new_blocked_victim(void)
{
	struct victim *v = new_victim();

	for (int i = 0; i < 16; i++)
		post(&v->side, IBV_WR_RDMA_WRITE, .len = 64 * KIB, .unsignalled = true);
	return v;
}

static bool has_socket(const struct victim *v)
{
	struct sockaddr_in6 name;
	socklen_t size = sizeof(name);
	char command[80];

	expect_ok(getsockname(v->fd, (void *)&name, &size));
	sprintf(command, "ss -Htn dport = :%u", ntohs(name.sin6_port));
	enter_netns(&end_b);
	return prints_something(command);
}

/* All of these stall at once. They last until just before the limit, and end soon after it. */
static void slow_stalled_connections(void)
{
	struct fpdu send = { VERSIONS | LAST | SEND, .msn = 1, .length = 8, .payload = "complete" };
	u64 stalled = counter(&end_b, "drop_stalled"), none = counter(&end_b, "drop_no_receive");
	struct victim *frame = new_victim(), *message = new_victim(), *read = new_victim();
	struct victim *unreceived = new_victim(), *late = new_victim(), *idle = new_victim();
	struct victim *blocked = new_blocked_victim(), *closed = new_blocked_victim();
	struct victim *gone = new_victim();
	struct victim *doomed[] = { frame, message, read, unreceived, blocked };
	struct victim *spared[] = { late, idle };
	u8 whole[64], bytes[64];
	size_t size = encode_fpdu(&send, whole);
	double start = now();

	say(frame->fd, whole, 3);
	say(late->fd, whole, 3);
	say(message->fd, bytes, encode_fpdu(&(struct fpdu){ VERSIONS | SEND, .msn = 1 }, bytes));
	post(&read->side, IBV_WR_RDMA_READ, .len = 8);
	hear_frame(read->fd);
	say(unreceived->fd, whole, size);
	say(gone->fd, whole, size);
	send.msn++;
	say(unreceived->fd, bytes, encode_fpdu(&send, bytes));
	say(gone->fd, bytes, size);
	expect_ok(shutdown(gone->fd, SHUT_WR));
	expect(!rdma_disconnect(closed->side.id));

	/* The news that a peer has closed waits behind a send for only 30 s. */
	sleep(20);
	expect_quiet(gone->side.id);
	expect_terminate(gone->fd, 0x1202);

	sleep_until_limit(start, -8);
	for_each_row(v, doomed)
		expect_quiet((*v)->side.id);
	expect(has_socket(closed));
	say(late->fd, whole + 3, 1);

	sleep_until_limit(start, 20);
	for_each_row(v, doomed)
		expect_eq(state_of(&(*v)->side), IBV_QPS_ERR);
	for_each_row(v, doomed)
		expect_cm((*v)->side.id, DISCONNECTED);
	expect_terminate(frame->fd, 0x2001);
	expect_terminate(message->fd, 0x2001);
	expect_terminate(read->fd, 0x2001);
	expect_terminate(unreceived->fd, 0x1202);
	expect_send(&read->side, 0, IBV_WC_WR_FLUSH_ERR);
	expect_eq(counter(&end_b, "drop_stalled"), stalled + 3);
	expect_eq(counter(&end_b, "drop_no_receive"), none + 2);
	expect(!has_socket(closed) && !has_socket(blocked));

	say(late->fd, whole + 4, size - 4);
	say(idle->fd, whole, size);
	for_each_row(v, spared) {
		received(&(*v)->side, 0);
		expect_same((*v)->side.mem, "complete", 8);
	}
}

/* Likewise, for each step of the handshake. Others connect meanwhile. */
static void slow_stalled_handshakes(void)
{
	struct rdma_cm_id *full = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1);
	u64 strangers = counter(&end_b, "cm_drop_unexpected");
	struct sockaddr *addr = address_of(&end_b, 7995);
	int server = socket(addr->sa_family, SOCK_STREAM, 0);
	struct rdma_cm_id *unanswered, *unready;
	struct link link = new_link();
	int mute = dial(link.listener), slow = dial(link.listener), half = dial(link.listener);
	int first = dial(full), queued = dial(full);
	double start = now();

	say(slow, REQUEST, 15);
	greet(half, REQUEST, ENHANCED, 2, 0x80008000, 4);
	unready = expect_cm(link.listener, CONNECT_REQUEST).cm.id;
	expect(!rdma_migrate_id(unready, new_channel(&end_b)));
	expect(!rdma_accept(unready, own_qp(unready)));
	greet(first, REQUEST, 0, 1, 0, 0);
	wait_until(readable(full->channel->fd));
	greet(queued, REQUEST, 0, 1, 0, 0);
	expect(!bind(server, addr, sizeof(struct sockaddr_in6)) && !listen(server, 1));
	unanswered = new_client(RDMA_PS_TCP, addr);
	expect(!rdma_connect(unanswered, own_qp(unanswered)));
	request(&link);
	reply(&link);
	confirm(&link);

	sleep_until_limit(start, -8);
	expect(!readable(mute) && !readable(slow) && !readable(queued));
	expect_quiet(unanswered);
	expect_quiet(unready);
	say(slow, "e", 1);

	sleep_until_limit(start, 20);
	expect(readable(mute) && readable(slow) && readable(queued));
	expect(readable(unanswered->channel->fd) && readable(unready->channel->fd));
	expect_closed(mute);
	expect_closed(slow);
	expect(hear_greeting(queued, REPLY) & REJECT);
	expect_cm_status(unanswered, UNREACHABLE, -ETIMEDOUT);
	expect_cm_status(unready, UNREACHABLE, -ETIMEDOUT);
	expect_eq(counter(&end_b, "cm_drop_unexpected"), strangers + 2);
	expect_quiet(link.client);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(bad_requests),
		CASE(bad_replies),
		CASE(bad_frames),
		CASE(terminate_in_place_of_ready),
		CASE(too_many_reads),
		CASE(response_too_long),
		CASE(vanishes_during_read),
		CASE(largest_frame_and_single_bytes),
		CASE(pieces_before_receive),
		CASE(closes_in_mid_frame),
		CASE(slow_stalled_connections),
		CASE(slow_stalled_handshakes),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
