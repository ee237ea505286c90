// SPDX-License-Identifier: GPL-2.0
/* A TCP stream from end a to a QP at end b: MPA's greeting in both roles, and then frames. */
#include <netinet/tcp.h>

#include "bystander.h"
#include "lib/mpa.h"
#include "util.h"

#define SERVER_PORT	7996
#define PEER_TO_PEER	0x80000000
#define READY_BY_WRITE	0x8000
#define READY_BY_READ	0x4000
#define READ_LEN	28
#define MAX_PAYLOAD	(6 * KIB)

static struct ibv_mr peer_mr = { .length = 16 * KIB, .rkey = 1 };
static struct side peer = { &end_a, .mr = &peer_mr };

static struct rdma_cm_id *listener;
static struct side b;
static int server;

static struct connection {
	int fd;
	struct rdma_cm_id *id;
	bool greeted, over;
	u32 sends, reads;		/* the MSNs that we have used */
	u8 heard[16 * KIB];
	size_t held;
	u8 requests[8][READ_LEN];	/* b's reads */
	size_t asked, answered;
} c;

/* Returns how long the greeting or frame at the start of what was heard is. */
static size_t unit_length(void)
{
	if (c.held < GREETING_LEN)
		return GREETING_LEN;
	return c.greeted ? (get_be(c.heard, 2) + 5) / 4 * 4 + 4 :
			   GREETING_LEN + get_be(c.heard + 18, 2);
}

static void hear_bytes(void)
{
	ssize_t got;

	while ((got = recv(c.fd, c.heard + c.held, sizeof(c.heard) - c.held, MSG_DONTWAIT)) > 0) {
		for (c.held += got; (got = unit_length()) <= c.held; c.greeted = true) {
			if (c.greeted && (c.heard[3] & 15) == READ)
				memcpy(c.requests[c.asked++ % ARRAY_SIZE(c.requests)], c.heard + 20,
				       READ_LEN);
			c.held -= got;
			memmove(c.heard, c.heard + got, c.held);
		}
	}
	c.over |= !got || errno != EAGAIN;
}

static void hear(void)
{
	struct event event;

	settle();
	while (poll_cm_event(listener, &event)) {
		if (event.cm.event == EVENT(ESTABLISHED))
			got_through();
		else if (event.cm.event == EVENT(CONNECT_REQUEST) && c.id)
			expect_ok(rdma_destroy_id(event.cm.id));
		else if (event.cm.event == EVENT(CONNECT_REQUEST))
			c.id = event.cm.id;
	}
	if (c.fd)
		hear_bytes();
}

/* In up to two pieces, of which the second may never come. b may have closed already. */
static void say(const u8 *bytes, size_t size)
{
	size_t first = sometimes() ? pick(256) % size : 0;

	send(c.fd, bytes, first, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (!first || !rarely())
		send(c.fd, bytes + first, size - first, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* With a reset, so that neither side keeps anything. */
static void hang_up_socket(void)
{
	const struct linger at_once = { 1, 0 };

	if (c.fd) {
		expect_ok(setsockopt(c.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)));
		expect_ok(close(c.fd));
	}
	expect_ok(c.id ? rdma_destroy_id(c.id) : 0);
	memset(&c, 0, sizeof(c));
	drain_cq(b.send_cq);
	drain_cq(b.recv_cq);
	expect_ok(set_state(&b, IBV_QPS_RESET));
}

static void greet(const char *key)
{
	u8 revision = one_of(1, 2), bytes[KIB] = {};
	u32 ready = one_of(0, PEER_TO_PEER | READY_BY_WRITE, PEER_TO_PEER | READY_BY_READ);
	u8 flags = number((revision > 1 ? ENHANCED : 0) | one_of(CRC, 0, CRC, 0, REJECT));
	u32 depths = (u16)number(2) << 16 | (u16)number(2);
	size_t size = encode_greeting(bytes, key, flags, revision, depths | ready,
				      size_up_to(one_of(4, 4, 0, 259), 600));

	if (rarely())
		spoil_wire(bytes, GREETING_LEN + 4);
	say(bytes, size);
	hear();
}

static struct rdma_conn_param *some_param(void)
{
	static struct rdma_conn_param param;

	param = (struct rdma_conn_param){
		"hello", one_of(0, 5), one_of(2, 0, 1), one_of(2, 0, 1), .qp_num = b.qp->qp_num
	};
	return &param;
}

static void call_in(void)
{
	hang_up_socket();
	c.fd = dial(listener);
	greet(REQUEST);
	if (c.id && rarely())
		rdma_reject(c.id, "no", 2);
	else if (c.id && !rarely())
		rdma_accept(c.id, some_param());
	hear();
}

static void call_out(void)
{
	struct sockaddr *to = address_of(&end_a, SERVER_PORT);

	hang_up_socket();
	hear();
	expect_ok(rdma_create_id(at(listener)->channel, &c.id, &end_b, RDMA_PS_TCP));
	expect_ok(rdma_resolve_addr(c.id, NULL, to, RESOLVE_MS));
	free(to);
	wait_until((hear(), c.id->verbs));
	expect_ok(rdma_resolve_route(c.id, RESOLVE_MS));
	hear();
	expect_ok(rdma_connect(c.id, some_param()));
	wait_until(readable(server));
	c.fd = accept(server, NULL, NULL);
	greet(REPLY);
}

/* Mostly it replaces a connection that has ended. */
static void need_connection(void)
{
	if (c.fd)
		hear_bytes();
	if ((!rarely() && c.over) || !c.fd)
		plainly(call_in);
}

/* A spoilt frame mostly has the right CRC. */
static void send_fpdu(struct fpdu f)
{
	u8 bytes[MAX_PAYLOAD + 64];
	size_t size = encode_fpdu(&f, bytes);

	spoil_wire(bytes, size < 48 ? size : 48);
	if (!rarely())
		seal_fpdu(bytes, size);
	say(bytes, size);
}

/* In one frame or two. */
static void send_message(struct fpdu f)
{
	struct fpdu first = f;

	first.length = one_of(0, 0, f.length / 2, f.length);
	if (first.length)
		send_fpdu(first);
	f.control |= LAST;
	f.offset += first.length;
	f.length = size_up_to(f.length - first.length, MAX_PAYLOAD);
	send_fpdu(f);
}

static u32 some_length(void)
{
	return one_of(16, 0, 1, 300, 4 * KIB);
}

static void send_data(void)
{
	u16 opcode = SEND + one_of(0, 0, 1, 2, 3);

	need_connection();
	send_message((struct fpdu){
		VERSIONS | opcode, some_range(memory_of(&b), 0).lkey, 0, number(++c.sends),
		.length = some_length(),
	});
}

static void write_data(void)
{
	u32 length = some_length();
	struct ibv_sge range = some_range(memory_of(&b), length);

	need_connection();
	send_message((struct fpdu){
		VERSIONS | TAGGED | WRITE, range.lkey, .offset = range.addr, .length = length
	});
}

static void read_data(void)
{
	struct ibv_sge range = some_range(memory_of(&b), one_of(16, 0, 16 * KIB));
	u8 request[READ_LEN] = {};

	need_connection();
	put_be(put_be(put_be(request + 12, range.length, 4), range.lkey, 4), range.addr, 8);
	send_fpdu((struct fpdu){
		VERSIONS | LAST | READ, 0, 1, number(++c.reads), 0, READ_LEN, request
	});
}

static void respond(void)
{
	const u8 *request;

	settle();
	need_connection();
	request = c.requests[c.answered % ARRAY_SIZE(c.requests)];
	c.answered += c.answered < c.asked;
	send_message((struct fpdu){
		VERSIONS | TAGGED | RESPONSE, get_be(request, 4), .offset = get_be(request + 4, 8),
		.length = get_be(request + 12, 4) % MAX_PAYLOAD,
	});
}

/* It may quote the header of one of b's reads. */
static void terminate(void)
{
	u8 body[52] = {};
	u32 length = size_up_to(sizeof(body), sizeof(body));

	need_connection();
	put_be(put_be(body, one_of(0x0100, 0x1202, 0x2002, 0x0207, 0xffff), 2), pick(8) << 13, 2);
	put_be(body + 16, c.answered + 1, 4);
	send_fpdu((struct fpdu){ VERSIONS | LAST | TERMINATE, 0, 2, 1, 0, length, body });
}

static void misuse_tcp(void)
{
	need_connection();
	if (pick(2))
		send(c.fd, "!", 1, MSG_OOB | MSG_NOSIGNAL | MSG_DONTWAIT);
	else
		shutdown(c.fd, SHUT_WR);
	hear();
}

static void b_requests(void)
{
	need_connection();
	post_some_request(&b, 0);
}

static void b_receives(void)
{
	need_connection();
	post_some_receive(&b, 0);
}

static void disconnect(void)
{
	if (c.id)
		rdma_disconnect(c.id);
	hear();
}

static void set_up(void)
{
	struct sockaddr *name = address_of(&end_a, SERVER_PORT);
	int on = 1;

	listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 4);
	enter_netns(&end_a);
	server = socket(name->sa_family, SOCK_STREAM, 0);
	expect_ok(setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	expect_ok(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	expect(!bind(server, name, sizeof(struct sockaddr_in6)) && !listen(server, 4));
}

static void begin(void)
{
	create_side(&b, &end_b, &peer, (struct setup){ .depth = 8 });
}

static void end(void)
{
	hear();
	hang_up_socket();
	destroy_side(&b);
}

const struct target iwarp_target = {
	"iwarp", 30,
	ACTIONS(ACTION(call_in), ACTION(call_out), ACTION(send_data), ACTION(write_data),
		ACTION(read_data), ACTION(respond), ACTION(terminate), ACTION(misuse_tcp),
		ACTION(b_requests), ACTION(b_receives), ACTION(disconnect)),
	SEEDS("b_receives send_data write_data read_data b_requests:01 respond",
	      "call_in:0101 write_data:01 b_requests b_requests:01 terminate",
	      "call_out:0000000101 b_requests:01 respond read_data disconnect"),
	set_up, begin, end,
};
