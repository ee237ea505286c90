// SPDX-License-Identifier: GPL-2.0
/*
 * iWARP on the networks of tests/lib/links.sh, with every byte checked and plain TCP as the
 * control. It sleeps whenever it waits, as the virtual clock needs. The environment has:
 *
 *   BREAK, MEND    lines of shell that disturb the network, and put it right
 *   DURATION       the seconds between those two, or for which a load lasts
 *   STALL_LIMIT    the seconds after which a silent peer is given up
 *   SIZE           of a message in the case "alignment"; if 0, they vary
 */
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <netinet/tcp.h>

#include "lib/bytes.h"
#include "lib/cm.h"
#include "lib/pair.h"

#define LARGEST		(64 * KIB)
#define PATTERN		(2 * LARGEST)	/* at the start of each side's memory; slots follow */
#define MAX_FLOWS	64

enum kind { SENDS, WRITES, READS, TCP };

/* Numbered messages. Their data goes from a to b, so for reads b is the requester. */
struct flow {
	enum kind kind;
	struct pair *pair;
	int from, to;			/* sockets, for TCP */
	u32 written, read;		/* of its current messages */
	u32 posted, completed, delivered;
	u64 bytes;
	double due, last_delivery, longest_pause;
};

static struct {
	u32 size;			/* 0 for all kinds of sizes */
	u32 slots;
	u32 window;			/* messages that are posted and not delivered */
	double interval;		/* between two messages of a flow */
} load = { .size = LARGEST, .slots = 2, .window = 2 };

static struct flow flows[MAX_FLOWS], *flows_end = flows;
static u8 pattern[PATTERN];

static int setting(const char *name)
{
	return atoi(must(getenv(name)));
}

static void shell(const char *line)
{
	if (system(line))
		fail("'%s' failed", line);
}

static void cut_link(void)
{
	shell(must(getenv("BREAK")));
}

static void mend_link(void)
{
	shell(must(getenv("MEND")));
}

/* Sleeps for longer as the wait goes on. A wait that outlasts any stall is a hang. */
static void doze(double since, const char *what)
{
	double waited = now() - since;

	if (waited > setting("STALL_LIMIT") + 60)
		hung(what, waited);
	usleep(waited > 4 ? 500000 : 1000 + waited * 1e5);
}

#define doze_until(cond) do {						\
	double since__ = now();						\
	while (!marked(cond))						\
		doze(since__, #cond);					\
} while (0)

static u32 length_of(u32 message)
{
	static const u32 spans[] = { 100, 3000, 100, LARGEST, 300, 20000, 1500 };

	return load.size ?: 1 + message * 2654435761U / 256 % spans[message % ARRAY_SIZE(spans)];
}

static u32 source_of(const struct flow *flow, u32 message)
{
	return (message * 8191 + (flow - flows) * 127) % LARGEST;
}

static u32 slot_of(u32 message)
{
	return PATTERN + message % load.slots * LARGEST;
}

static void connect_tcp(struct flow *flow)
{
	struct sockaddr *addr = address_of(&end_b, 0);
	socklen_t size = sizeof(struct sockaddr_in6);
	int server;

	enter_netns(&end_b);
	server = socket(addr->sa_family, SOCK_STREAM, 0);
	expect(!bind(server, addr, size) && !listen(server, 1));
	expect_ok(getsockname(server, addr, &size));
	enter_netns(&end_a);
	flow->from = socket(addr->sa_family, SOCK_STREAM, 0);
	expect_ok(setsockopt(flow->from, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	expect_ok(connect(flow->from, addr, size));
	flow->to = accept(server, NULL, NULL);
	close(server);
}

/* A write is followed by an empty send, which tells b of it. */
static void expect_message(struct flow *flow, u32 message)
{
	if (flow->kind != READS)
		post_recv(&flow->pair->b, .id = message, .at = slot_of(message), .len = LARGEST);
}

static struct flow *add_flow(enum kind kind)
{
	struct flow *flow = flows_end++;

	if (flow == flows)
		fill_random(pattern, PATTERN);
	*flow = (struct flow){ .kind = kind };
	if (kind == TCP) {
		connect_tcp(flow);
		return flow;
	}
	flow->pair = new_pair(.size = PATTERN + load.slots * LARGEST, .depth = 2 * load.slots + 2);
	memcpy(flow->pair->a.mem, pattern, PATTERN);
	for (u32 message = 0; message < load.slots; message++)
		expect_message(flow, message);
	return flow;
}

static void note_delivery(struct flow *flow)
{
	double time = now();

	if (flow->last_delivery && time - flow->last_delivery > flow->longest_pause)
		flow->longest_pause = time - flow->last_delivery;
	flow->last_delivery = time;
	flow->bytes += length_of(flow->delivered++);
}

static void move_tcp(struct flow *flow)
{
	static u8 bytes[LARGEST];
	ssize_t size = 0;

	while (flow->completed != flow->posted &&
	       (size = send(flow->from, pattern + source_of(flow, flow->completed) + flow->written,
			    length_of(flow->completed) - flow->written, MSG_DONTWAIT)) > 0) {
		flow->written = (flow->written + size) % length_of(flow->completed);
		flow->completed += !flow->written;
	}
	expect(size >= 0 || errno == EAGAIN);

	while ((size = recv(flow->to, bytes, length_of(flow->delivered) - flow->read,
			    MSG_DONTWAIT)) > 0) {
		expect_same(bytes, pattern + source_of(flow, flow->delivered) + flow->read, size);
		flow->read = (flow->read + size) % length_of(flow->delivered);
		if (!flow->read)
			note_delivery(flow);
	}
	expect(size < 0 && errno == EAGAIN);
}

static bool take_completion(struct flow *flow, struct ibv_cq *cq, u32 message, struct ibv_wc *wc)
{
	if (!ibv_poll_cq(cq, 1, wc))
		return false;
	if (wc->status || wc->wr_id != message)
		fail("flow %td: message %lu completed with '%s', and %u was due", flow - flows,
		     wc->wr_id, ibv_wc_status_str(wc->status), message);
	return true;
}

static void move_iwarp(struct flow *flow)
{
	struct side *a = &flow->pair->a, *b = &flow->pair->b;
	struct ibv_wc wc;

	while (take_completion(flow, a->send_cq, flow->completed, &wc))
		flow->completed++;
	while (take_completion(flow, flow->kind == READS ? b->send_cq : b->recv_cq, flow->delivered,
			       &wc)) {
		u32 message = flow->delivered, length = length_of(message);

		expect_eq(wc.byte_len, flow->kind == WRITES ? 0 : length);
		expect_same(b->mem + slot_of(message), pattern + source_of(flow, message), length);
		expect_message(flow, message + load.slots);
		flow->completed += flow->kind == READS;
		note_delivery(flow);
	}
}

/* Sends and TCP have nothing but the window to hold them back. The others need a free slot. */
static bool may_post(const struct flow *flow)
{
	bool needs_slot = flow->kind == WRITES || flow->kind == READS;

	return flow->posted - flow->completed < load.slots && flow->due <= now() &&
	       flow->posted - flow->delivered < (needs_slot ? load.slots : load.window);
}

static void post_message(struct flow *flow)
{
	u32 id = flow->posted++, len = length_of(id), source = source_of(flow, id);
	struct pair *p = flow->pair;

	flow->due = now() + load.interval;
	if (flow->kind == READS)
		post(&p->b, IBV_WR_RDMA_READ, .id = id, .at = slot_of(id), .len = len,
		     .to = source);
	if (flow->kind == WRITES)
		post(&p->a, IBV_WR_RDMA_WRITE, .at = source, .len = len, .to = slot_of(id),
		     .unsignalled = true);
	if (flow->kind == SENDS || flow->kind == WRITES)
		post(&p->a, IBV_WR_SEND, .id = id, .at = source,
		     .len = flow->kind == SENDS ? len : 0);
}

/* Returns how many messages have been delivered so far. */
static u32 move_all(bool posting)
{
	u32 delivered = 0;

	for (struct flow *flow = flows; flow < flows_end; flow++) {
		while (posting && may_post(flow))
			post_message(flow);
		if (flow->kind == TCP)
			move_tcp(flow);
		else
			move_iwarp(flow);
		delivered += flow->delivered;
	}
	return delivered;
}

static bool all_delivered(void)
{
	for (struct flow *flow = flows; flow < flows_end; flow++) {
		if (flow->delivered != flow->posted)
			return false;
	}
	return true;
}

/* Posts for that long. With 0, it waits instead until all that was posted has been delivered. */
static void run_for(double seconds)
{
	double end = now() + seconds, moved = now();
	u32 before = 0;

	while (seconds ? now() < end : !all_delivered()) {
		u32 delivered = move_all(seconds);

		if (delivered != before)
			moved = now();
		before = delivered;
		doze(moved, "a message");
	}
}

static void finish_flows(void)
{
	run_for(0);
	for (struct flow *flow = flows; flow < flows_end; flow++) {
		expect(flow->delivered);
		if (flow->kind == TCP)
			continue;
		expect_eq(state_of(&flow->pair->a), IBV_QPS_RTS);
		expect_eq(state_of(&flow->pair->b), IBV_QPS_RTS);
	}
}

/* A flow of each kind, at 2 Mbit/s. Sends go on being posted, and completing, all the while. */
static void disturbance(void)
{
	double pause = 0;

	load.window = ~0U;
	load.interval = LARGEST * 8 / 2e6;
	for (enum kind kind = SENDS; kind <= TCP; kind++)
		add_flow(kind);
	run_for(1);
	cut_link();
	run_for(setting("DURATION"));
	mend_link();
	run_for(1);
	finish_flows();

	for (enum kind kind = SENDS; kind < TCP; kind++) {
		if (flows[kind].longest_pause > pause)
			pause = flows[kind].longest_pause;
	}
	printf("iwarp pause_ms %.0f\n", pause * 1e3);
	printf("tcp pause_ms %.0f\n", flows[TCP].longest_pause * 1e3);
}

/* The caller has opened the flows. Only then does BREAK make the link slow. */
static void congest(const char *name)
{
	u64 bytes = 0;

	cut_link();
	run_for(setting("DURATION"));
	for (struct flow *flow = flows; flow < flows_end; flow++)
		bytes += flow->bytes;
	mend_link();
	finish_flows();
	printf("%s kbit %llu\n", name, bytes * 8 / 1000 / setting("DURATION"));
}

static void congestion(void)
{
	for (int i = 0; i < MAX_FLOWS; i++)
		add_flow(i % TCP);
	congest("iwarp");
}

static void congestion_of_tcp(void)
{
	for (int i = 0; i < MAX_FLOWS; i++)
		add_flow(TCP);
	congest("tcp");
}

/* The control: a message that TCP is given as the outage begins must arrive after it. */
static void begin_outage(struct flow *control)
{
	cut_link();
	post_message(control);
	move_tcp(control);
}

static void end_outage(double start)
{
	usleep((start + setting("DURATION") - now()) * 1e6);
	mend_link();
}

/*
 * The request has been acknowledged, so only the peer's TCP is retransmitting. Later the
 * requester posts a write while it has no route, which TCP counts along with its probes.
 */
static void read_awaits_response(void)
{
	struct pair *p = new_pair(.size = MIB + 8);
	struct flow *control = add_flow(TCP);
	double start = now();

	fill_random(p->b.mem, MIB);
	memcpy(p->a.mem + MIB, "a write", 8);
	post(&p->a, IBV_WR_RDMA_READ, .len = MIB);
	wait_until(has_landed(p, 8));
	begin_outage(control);
	expect_empty(p->a.send_cq);

	ip(&end_a, "rule add prohibit");
	usleep(setting("DURATION") * 0.5e6);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 1, .at = MIB, .len = 8, .to = MIB);
	usleep(setting("DURATION") * 0.25e6);
	ip(&end_a, "rule del prohibit");
	end_outage(start);

	doze_until(!memcmp(p->a.mem, p->b.mem, MIB + 8) || state_of(&p->a) != IBV_QPS_RTS);
	sent(&p->a, 0);
	sent(&p->a, 1);
	expect_same(p->a.mem, p->b.mem, MIB + 8);
	finish_flows();
}

/* Sends complete during the outage, and their program leaves. The peer has not stopped sending. */
static void sender_leaves(void)
{
	struct pair *p = new_pair(.size = 32 * KIB);
	struct flow *control = add_flow(TCP);
	double start = now();

	begin_outage(control);
	fill_random(p->a.mem, 16 * KIB);
	for (u32 id = 0; id < 4; id++) {
		post_recv(&p->b, .id = id, .at = id * PAGE, .len = PAGE);
		post(&p->a, IBV_WR_SEND, .id = id, .at = id * PAGE, .len = PAGE);
		sent(&p->a, id);
	}
	expect_ok(ibv_destroy_qp(p->a.qp));
	expect_ok(rdma_destroy_id(p->a.id));
	post(&p->b, IBV_WR_RDMA_WRITE, .len = 8);
	end_outage(start);

	doze_until(readable(p->b.id->channel->fd));
	for (u32 id = 0; id < 4; id++)
		received(&p->b, id);
	expect_same(p->b.mem, p->a.mem, 16 * KIB);
	expect_cm(p->b.id, DISCONNECTED);
	expect_no_event(&end_b);
	finish_flows();
}

static void await_cm(struct rdma_cm_id *id)
{
	doze_until(readable(id->channel->fd));
}

static void await_established(const struct link *link)
{
	await_cm(link->client);
	expect_cm(link->client, ESTABLISHED);
	await_cm(link->server);
	expect_cm(link->server, ESTABLISHED);
}

/* BREAK loses some step of the handshake. Every id hears only of success. */
static void handshake(void)
{
	struct link link = new_link();
	double start = now();
	struct event event;

	cut_link();
	expect(!rdma_connect(at(link.client), own_qp(link.client)));
	sleep(3);
	if (poll_cm_event(link.listener, &event)) {
		expect_eq(event.cm.event, EVENT(CONNECT_REQUEST));
		link.server = event.cm.id;
		expect(!rdma_accept(at(link.server), own_qp(link.server)));
	}
	sleep(3);
	expect_quiet(link.listener);
	printf("reached %s\n", !link.server ? "nobody" :
			       readable(link.client->channel->fd) ? "both" : "the server");
	end_outage(start);

	if (!link.server) {
		await_cm(link.listener);
		link.server = expect_cm(link.listener, CONNECT_REQUEST).cm.id;
		expect(!rdma_accept(at(link.server), own_qp(link.server)));
	}
	await_established(&link);
}

static bool has_sockets(const struct end *end)
{
	enter_netns(end);
	return prints_something("ss -Htn exclude established");
}

/* The link never comes back. Whatever was waiting for the peer ends, and an idle QP does not. */
static void peer_vanishes(void)
{
	struct pair *writer = new_pair(), *reader = new_pair(.size = MIB), *leaver = new_pair();
	struct pair *idle = new_pair();

	/* It is idle only when its greetings and these messages have been acknowledged. */
	expect_works(idle);
	sleep(1);

	memset(reader->b.mem, 0, MIB);
	post(&reader->a, IBV_WR_RDMA_READ, .len = MIB);
	wait_until(!reader->a.mem[0]);
	cut_link();
	post(&writer->a, IBV_WR_RDMA_WRITE, .len = 8);
	post(&leaver->a, IBV_WR_RDMA_WRITE, .len = 8);
	expect(!rdma_disconnect(leaver->a.id));
	sleep(setting("STALL_LIMIT") - 8);
	expect_quiet(writer->a.id);
	expect_quiet(reader->a.id);
	expect(has_sockets(&end_a));

	sleep(40);
	expect_eq(state_of(&reader->a), IBV_QPS_ERR);

	/* The others are TCP's to end. After a failed ARP it looks only at its next time-out. */
	sleep(120);
	expect_eq(state_of(&writer->a), IBV_QPS_ERR);
	expect_cm(writer->a.id, DISCONNECTED);
	expect_cm(reader->a.id, DISCONNECTED);
	expect_send(&reader->a, 0, IBV_WC_WR_FLUSH_ERR);
	expect(!has_sockets(&end_a));
	mend_link();
	expect_works(idle);
}

/* What is left when this returns has data that it cannot deliver. */
static void leave_lingering(void)
{
	struct pair *p = new_pair();

	cut_link();
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 8);
	sent(&p->a, 0);
}

/* What is left when this returns has nothing to deliver but its FIN. */
static void leave_idle(void)
{
	expect_works(new_pair());
	sleep(1);
	cut_link();
}

/* The window shuts for some seconds, and then opens a little at a time. */
static void send_into_pause(struct pair *p, u32 length)
{
	u32 count = 256 * KIB / length;

	for (u32 id = 0; id < count; id++) {
		post(&p->a, IBV_WR_SEND, .id = id, .len = length);
		sent(&p->a, id);
	}
	sleep(4);
	expect_eq(state_of(&p->a), IBV_QPS_RTS);
	for (u32 id = 0; id < count; id++) {
		struct ibv_wc wc;

		post_recv(&p->b, .id = id, .len = length);
		doze_until(ibv_poll_cq(p->b.recv_cq, 1, &wc));
		expect_eq(wc.status, IBV_WC_SUCCESS);
		expect_eq(wc.byte_len, length);
	}
}

/*
 * Pauses that are further apart than the stall limit must not count as one. Whether TCP
 * forgets its first probe of a shut window depends on where its packets end. It also probes
 * while it has no route, and never forgets that if it is a new write that gets through first.
 */
static void receiver_pauses(void)
{
	struct pair *p = new_pair();

	send_into_pause(p, PAGE);
	sleep(1);
	ip(&end_a, "rule add prohibit");
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 8);
	sent(&p->a, 0);
	sleep(3);
	ip(&end_a, "rule del prohibit");
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 8);
	sent(&p->a, 0);

	sleep(45);
	send_into_pause(p, PAGE);
}

/* BREAK resets the connections while sends that TCP has acknowledged wait for their receives. */
static void reset_behind_sends(void)
{
	struct pair *late = new_pair(), *never = new_pair();
	u64 drops = counter(&end_b, "drop_no_receive");
	double start = now();

	fill_random(late->a.mem, 3 * PAGE);
	for (u32 id = 0; id < 3; id++) {
		post(&late->a, IBV_WR_SEND, .id = id, .at = id * PAGE, .len = PAGE);
		sent(&late->a, id);
	}
	post(&never->a, IBV_WR_SEND, .len = 8);
	sleep(1);
	cut_link();
	expect_cm(late->a.id, DISCONNECTED);
	sleep(1);

	/* Trying to send must not end the wait either. */
	post(&late->b, IBV_WR_RDMA_WRITE, .id = 7, .len = 8);
	for (u32 id = 0; id < 3; id++) {
		sleep(1);
		expect_quiet(late->b.id);
		post_recv(&late->b, .id = id, .at = id * PAGE, .len = PAGE);
		received(&late->b, id);
	}
	expect_same(late->b.mem, late->a.mem, 3 * PAGE);
	expect_cm(late->b.id, DISCONNECTED);
	expect_send(&late->b, 7, IBV_WC_WR_FLUSH_ERR);

	doze_until(state_of(&never->b) == IBV_QPS_ERR);
	expect(now() - start > 29 && now() - start < 35);
	expect_eq(counter(&end_b, "drop_no_receive"), drops + 1);
}

/* The bytes that b has been sent on one connection, and where each segment began. */
static struct {
	u8 bytes[32 * MIB];
	u32 length, first_seq;
	u32 starts[256 * KIB];
	u32 count;
	__be16 port;
} capture;

static int start_capture(void)
{
	struct sockaddr_ll where = { AF_PACKET, htons(ETH_P_ALL), end_b.ifindex };
	int fd;

	enter_netns(&end_b);
	fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	expect_ok(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 256 * MIB }, sizeof(int)));
	expect_ok(setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &(int){ 1 }, sizeof(int)));
	expect_ok(bind(fd, (void *)&where, sizeof(where)));
	return fd;
}

static void capture_packet(const u8 *packet, size_t size)
{
	const struct tcphdr *tcp = (const void *)(packet + (over_ipv4() ? 20 : 40));
	const u8 *payload = (const u8 *)tcp + 4 * tcp->doff;
	u32 start, length = packet + size - payload;

	if (packet[0] >> 4 != (over_ipv4() ? 4 : 6) || packet[over_ipv4() ? 9 : 6] != IPPROTO_TCP)
		return;
	if (tcp->syn) {
		capture.port = tcp->source;
		capture.first_seq = ntohl(tcp->seq) + 1;
	}
	if (!length || tcp->source != capture.port)
		return;
	start = ntohl(tcp->seq) - capture.first_seq;
	expect(start < sizeof(capture.bytes) - length);
	expect(capture.count < ARRAY_SIZE(capture.starts));
	memcpy(capture.bytes + start, payload, length);
	capture.starts[capture.count++] = start;
	if (start + length > capture.length)
		capture.length = start + length;
}

static u32 count_misaligned(void)
{
	bool *begins_frame = must(calloc(capture.length, sizeof(bool)));
	u32 at = 20 + get_be(capture.bytes + 18, 2), count = 0;

	/* MPA's request comes first. A frame has its length, padding to a word, and a CRC. */
	begins_frame[0] = true;
	for (; at < capture.length; at += (2 + get_be(capture.bytes + at, 2) + 3) / 4 * 4 + 4)
		begins_frame[at] = true;
	expect_eq(at, capture.length);
	for (u32 i = 0; i < capture.count; i++)
		count += !begins_frame[capture.starts[i]];
	return count;
}

/* One connection for each kind in turn, captured as it arrives. */
static void alignment(void)
{
	static u8 packet[128 * KIB];
	int fd = start_capture();
	u32 count = 0, misaligned = 0, bytes = 0;
	ssize_t size;

	load.size = setting("SIZE");
	load.slots = 16;
	load.window = load.slots;
	for (enum kind kind = SENDS; kind < TCP; kind++) {
		struct flow *flow = add_flow(kind);

		while (flow->bytes < MIB / 2 && flow->delivered < 500)
			run_for(0.01);
		finish_flows();
		flows_end = flows;

		capture.port = 0;
		capture.count = 0;
		capture.length = 0;
		while ((size = recv(fd, packet, sizeof(packet), 0)) > 0)
			capture_packet(packet, size);
		expect(capture.length > flow->bytes);
		misaligned += count_misaligned();
		count += capture.count;
		bytes += capture.length;
	}
	printf("segments count %u misaligned %u mean_size %u\n", count, misaligned, bytes / count);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(disturbance),
		CASE(congestion),
		CASE(congestion_of_tcp),
		CASE(read_awaits_response),
		CASE(sender_leaves),
		CASE(handshake),
		CASE(peer_vanishes),
		CASE(leave_lingering),
		CASE(leave_idle),
		CASE(receiver_pauses),
		CASE(reset_behind_sends),
		CASE(alignment),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
