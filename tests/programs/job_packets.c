// SPDX-License-Identifier: GPL-2.0
/*
 * Packets for a job, built here from the field widths of the formats and sent by a
 * UDP socket from end a to end b, over IPv4. Only root can bind the port that they need.
 */
#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netpacket/packet.h>

#include "lib/rank.h"

#define JOB		0x123456
#define QPN		0x00c00d
#define FIRST_PSN	0xfffffffe
#define PRIVILEGED	700
#define PAYLOAD		16

/* Every field, in the order of the wire. */
struct packet {
	u64 type, next_header, pds_flags, clear_offset, psn, source_pdc, destination_pdc;
	u64 opcode, version, ses_flags, message, generation, job, pid, resource;
	u64 offset, initiator, key, header_data, length;

	u64 payload, cut, crc_error;
};

static const u8 widths[] = {
	5, 4, 7, 16, 32, 16, 16,
	8, 2, 6, 16, 8, 24, 16, 16,
	64, 32, 64, 64, 32,
};

/* An ACK with a bitmap, and a response with data. */
struct answer {
	u64 type, next_header, pds_flags, ack_offset, cumulative_psn, source_pdc, destination_pdc;
	u64 congestion_type, psn_range, bitmap_offset, bitmap, congestion_state;
	u64 opcode, version, code, message, generation, job;
	u64 read_message, payload, modified, offset;
};

static const u8 answer_widths[] = {
	5, 4, 7, 16, 32, 16, 16,
	8, 8, 16, 64, 64,
	8, 2, 6, 16, 8, 24,
	16, 16, 32, 32,
};

static struct rank *b;

/* The first packet of a new flow: a whole send, relative, with an immediate. */
static struct packet good_send(void)
{
	static u16 flow;

	return (struct packet){
		.type = 2, .next_header = 3, .pds_flags = 0x0c, .clear_offset = 0xffff,
		.psn = FIRST_PSN, .source_pdc = ++flow, .opcode = 5, .ses_flags = 0x0f, .job = JOB,
		.pid = QPN & 0xfff, .resource = QPN >> 12, .initiator = 77, .header_data = 42,
		.length = PAYLOAD, .payload = PAYLOAD,
	};
}

static u32 crc32c(const u8 *bytes, size_t length)
{
	u32 crc = ~0;

	for (size_t i = 0; i < 8 * length; i++)
		crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1 ? 0x82f63b78 : 0);
	return ~crc;
}

/* From the port of its choosing if @port is 0. Returns -1, with errno, if it cannot be bound. */
static int open_socket(u16 port)
{
	struct sockaddr_in name = { AF_INET, htons(port) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), on = 1;

	/* The CRC covers the UDP checksum. */
	expect_ok(setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)));
	if (bind(fd, (void *)&name, sizeof(name)))
		return -1;
	name.sin_port = htons(4793);
	memcpy(&name.sin_addr, end_b.gid.raw + 12, 4);
	expect_ok(connect(fd, (void *)&name, sizeof(name)));
	return fd;
}

/* @extra is how many bytes of payload follow the fields, or if negative are cut off them. */
static void send_fields(int fd, const u64 *fields, const u8 *bits, size_t count, int extra,
			u32 crc_error)
{
	struct {
		u8 source[4], destination[4];
		u16 source_port, port, length, checksum;
		u8 body[256];
	} wire = { .port = htons(4793) };
	struct sockaddr_in name;
	size_t size = 0;
	u32 crc;

	for (size_t i = 0; i < count; i++)
		for (int bit = bits[i]; bit--; size++)
			wire.body[size / 8] |= (fields[i] >> bit & 1) << (7 - size % 8);
	memset(wire.body + size / 8, 'k', sizeof(wire.body) - size / 8);
	size = size / 8 + extra;

	expect_ok(getsockname(fd, (void *)&name, &(socklen_t){ sizeof(name) }));
	memcpy(wire.source, end_a.gid.raw + 12, 4);
	memcpy(wire.destination, end_b.gid.raw + 12, 4);
	wire.source_port = name.sin_port;
	wire.length = htons(8 + size + sizeof(crc));
	crc = htonl(crc32c(wire.source, 16 + size) ^ crc_error);
	memcpy(wire.body + size, &crc, sizeof(crc));
	expect_eq(send(fd, wire.body, size + sizeof(crc), 0), size + sizeof(crc));
}

static void send_packet(int fd, const struct packet *packet)
{
	send_fields(fd, (const u64 *)packet, widths, ARRAY_SIZE(widths),
		    packet->payload - packet->cut, packet->crc_error);
}

static void send_answer(int fd, const struct answer *answer)
{
	send_fields(fd, (const u64 *)answer, answer_widths, ARRAY_SIZE(answer_widths),
		    answer->payload, 0);
}

/* It sees what comes in on end a's interface. */
static int open_tap(void)
{
	const struct sockaddr_ll name = { AF_PACKET, htons(ETH_P_IP), end_a.ifindex };
	int fd = socket(AF_PACKET, SOCK_DGRAM, 0);

	expect_ok(bind(fd, (void *)&name, sizeof(name)));
	return fd;
}

/* Checks the next packet's ports and CRC, and returns the length of what follows the fields. */
static size_t capture(int tap, void *fields, const u8 *bits, size_t count)
{
	enum { ADDRESSES = 12, UDP = 20, BODY = 28 };
	size_t size, at = 8 * BODY;
	u8 wire[256];
	u32 crc;

	wait_until(readable(tap));
	size = recv(tap, wire, sizeof(wire), 0) - sizeof(crc);
	expect(wire[UDP] < 1024 >> 8 && (wire[UDP + 2] << 8 | wire[UDP + 3]) == 4793);
	memcpy(&crc, wire + size, sizeof(crc));
	expect_eq(ntohl(crc), crc32c(wire + ADDRESSES, size - ADDRESSES));
	for (u64 *field = fields; count--; field++, bits++) {
		*field = 0;
		for (int bit = *bits; bit--; at++)
			*field = *field << 1 | (wire[at / 8] >> (7 - at % 8) & 1);
	}
	return size - at / 8;
}

static void expect_dropped(int fd, const struct packet *packet, const char *cause)
{
	u64 before = counter(&end_b, cause);

	send_packet(fd, packet);
	wait_until(counter(&end_b, cause) == before + 1);
	expect_empty(b->recv_cq);
}

static void set_up(const char *secret)
{
	b = new_rank(&end_b, new_job(&end_b, JOB, secret), QPN);
	post_ru_receive(b, 1, 0, 100);
	post_ru_receive(b, 2, 100, 100);
}

static void undamaged(void)
{
	struct packet packet = good_send();
	int fd = open_socket(PRIVILEGED);
	struct ibv_wc wc;

	set_up(NULL);
	send_packet(fd, &packet);
	wc = received(b, 1);
	expect_eq(wc.byte_len, PAYLOAD);
	expect_eq(ntohl(wc.imm_data), 42);
	expect_eq(keel_wc_src_id(&wc), 77);
	expect_same(b->memory, "kkkkkkkkkkkkkkkk", PAYLOAD);
	expect_dropped(fd, &packet, "duplicate_request");

	/* A message of two packets whose second comes first, across the wrap of the PSN. */
	packet.length = 2 * PAYLOAD;
	packet.psn += 2;
	packet.destination_pdc = 2;
	packet.clear_offset = 0xfffe;
	packet.ses_flags = 0x0e;
	packet.header_data = (u64)PAYLOAD << 32 | PAYLOAD;
	send_packet(fd, &packet);
	expect_dropped(fd, &packet, "duplicate_request");
	packet.psn--;
	packet.destination_pdc--;
	packet.clear_offset++;
	packet.ses_flags = 0x0d;
	packet.header_data = 43;
	send_packet(fd, &packet);
	wc = received(b, 2);
	expect_eq(wc.byte_len, 2 * PAYLOAD);
	expect_eq(ntohl(wc.imm_data), 43);
}

static void answers_a_read(void)
{
	struct packet packet = good_send();
	int tap = open_tap();
	struct answer answer;

	set_up(NULL);
	packet.opcode = 2;
	packet.ses_flags = 0x0b;
	packet.key = b->mr->rkey;
	packet.message = 5;
	packet.payload = 0;
	send_packet(open_socket(PRIVILEGED), &packet);
	expect_eq(capture(tap, &answer, answer_widths, ARRAY_SIZE(answer_widths)), PAYLOAD);
	expect(answer.type == 8 && answer.next_header == 5 && answer.opcode == 2);
	expect_eq((u32)(answer.cumulative_psn + answer.ack_offset), FIRST_PSN);
	expect(answer.destination_pdc == packet.source_pdc && answer.source_pdc);
	expect(answer.code == 1 && answer.job == JOB && answer.read_message == 5);
	expect_eq(answer.payload, PAYLOAD);
}

/* Makes b read from end a, where no job answers. Returns the right answer. */
static struct answer provoke_read(u32 qpn)
{
	int tap = open_tap();
	struct packet packet;

	ru_post(b, RDMA_READ, .index = qpn, .len = PAYLOAD, .rkey = 0x1234, .remote = 0x5678);
	expect_eq(capture(tap, &packet, widths, ARRAY_SIZE(widths)), 0);
	expect(packet.type == 2 && packet.next_header == 3 && (packet.pds_flags & 0x04));
	expect(packet.opcode == 2 && packet.ses_flags == 0x0b && packet.job == JOB);
	expect(packet.pid == qpn && packet.initiator == 1000 + QPN && packet.length == PAYLOAD);
	expect(packet.key == 0x1234 && packet.offset == 0x5678);
	return (struct answer){
		.type = 8, .next_header = 5, .ack_offset = 1, .cumulative_psn = packet.psn - 1,
		.source_pdc = 1, .destination_pdc = packet.source_pdc, .bitmap_offset = 1,
		.opcode = 2, .code = 1, .job = JOB, .payload = PAYLOAD,
	};
}

static void bad_answers(void)
{
	u64 stale = counter(&end_b, "drop_stale_response");
	int fd = open_socket(PRIVILEGED);
	struct answer answer, bad;

	set_up(NULL);
	aim(b, 1, &end_a, 1);
	aim(b, 2, &end_a, 2);
	answer = provoke_read(1);
	bad = answer;
	bad.destination_pdc ^= 1;
	send_answer(fd, &bad);
	bad = answer;
	bad.cumulative_psn += 1000;
	send_answer(fd, &bad);
	wait_until(counter(&end_b, "drop_stale_response") == stale + 2);

	/* A bitmap does not end a read, and data that is too long does not land. */
	bad = answer;
	bad.ack_offset = 9;
	bad.bitmap = -1;
	send_answer(fd, &bad);
	answer.payload++;
	send_answer(fd, &answer);
	expect_send(b, 0, IBV_WC_BAD_RESP_ERR);
	expect_poisoned(b->memory, RANK_MEMORY);

	answer = provoke_read(2);
	send_answer(fd, &answer);
	sent(b, 0);
	expect_same(b->memory, "kkkkkkkkkkkkkkkk", PAYLOAD);
}

/* The initiator gives a message up half way, and the next one gets its receive. */
static void abandoned_message(void)
{
	struct packet packet = good_send();
	int fd = open_socket(PRIVILEGED);

	set_up(NULL);
	packet.length = 2 * PAYLOAD;
	packet.ses_flags = 0x0d;
	send_packet(fd, &packet);
	packet.length = PAYLOAD;
	packet.ses_flags = 0x0f;
	packet.psn += 2;
	packet.destination_pdc = 2;
	send_packet(fd, &packet);
	expect_eq(received(b, 1).byte_len, PAYLOAD);
}

/* The packet that undamaged() shows to be good, from a user without privilege. */
static void unprivileged_socket(void)
{
	struct packet packet = good_send();

	set_up(NULL);
	/* As an echo service would return it. */
	expect_dropped(open_socket(7), &packet, "drop_job_port");
	drop_privilege();
	expect_errno(open_socket(PRIVILEGED) < 0, EACCES);
	expect_dropped(open_socket(0), &packet, "drop_job_port");
	expect_dropped(open_socket(1024), &packet, "drop_job_port");
	expect_poisoned(b->memory, RANK_MEMORY);
}

static void without_the_secret(void)
{
	u64 before = counter(&end_b, "drop_job_secret");
	struct packet packet = good_send();
	struct rank *a;

	set_up("0123456789abcdef");
	expect_dropped(open_socket(PRIVILEGED), &packet, "drop_job_secret");

	a = new_rank(&end_a, new_job(&end_a, JOB, "0123456789abcdeF"), 1);
	aim(a, 0, &end_b, QPN);
	ru_post(a, SEND, .len = 8);
	wait_until(counter(&end_b, "drop_job_secret") > before + 2);
	expect_empty(b->recv_cq);
	expect_empty(a->send_cq);
}

static void damaged(void)
{
	static const struct {
		struct field field;
		u64 value;
		const char *cause;
	} rows[] = {
		{ FIELD(struct packet, crc_error), 1, "drop_bad_icrc" },
		{ FIELD(struct packet, cut), 1, "drop_malformed" },
		{ FIELD(struct packet, cut), PAYLOAD + 2, "drop_bad_icrc" },
		{ FIELD(struct packet, cut), PAYLOAD + 20, "drop_malformed" },
		{ FIELD(struct packet, cut), PAYLOAD + 56, "drop_malformed" },
		{ FIELD(struct packet, type), 3, "drop_malformed" },
		{ FIELD(struct packet, next_header), 4, "drop_malformed" },
		{ FIELD(struct packet, clear_offset), 0, "drop_malformed" },
		{ FIELD(struct packet, clear_offset), 0xff00, "drop_malformed" },
		{ FIELD(struct packet, destination_pdc), 0x1000, "drop_malformed" },
		{ FIELD(struct packet, opcode), 3, "drop_malformed" },
		{ FIELD(struct packet, opcode), 2, "drop_malformed" },
		{ FIELD(struct packet, version), 1, "drop_malformed" },
		{ FIELD(struct packet, ses_flags), 0x07, "drop_malformed" },
		{ FIELD(struct packet, ses_flags), 0x0d, "drop_malformed" },
		{ FIELD(struct packet, ses_flags), 0x0e, "drop_malformed" },
		{ FIELD(struct packet, length), 0xffffffff, "drop_malformed" },
		{ FIELD(struct packet, job), JOB + 1, "drop_no_job" },
		{ FIELD(struct packet, pid), 1, "drop_no_qp" },
		{ FIELD(struct packet, pds_flags), 0x08, "drop_no_context" },
		{ FIELD(struct packet, opcode), 1, "drop_access" },
	};
	int fd = open_socket(PRIVILEGED);

	set_up(NULL);
	for_each_row(row, rows) {
		struct packet packet = good_send();

		note("%s = %#llx", row->field.name, row->value);
		set_field(&packet, &row->field, row->value);
		expect_dropped(fd, &packet, row->cause);
	}
	expect_poisoned(b->memory, RANK_MEMORY);
}

/* Whatever a privileged peer says, only the posted receives are written to. */
static void random_fields(void)
{
	int fd = open_socket(PRIVILEGED);
	struct packet packet;
	struct ibv_wc wc;

	set_up(NULL);
	for (int i = 0; i < 1000; i++) {
		packet = good_send();
		packet.source_pdc = below(4);
		packet.destination_pdc = below(40);
		packet.psn += packet.destination_pdc;
		packet.clear_offset -= below(8);
		packet.ses_flags = 0x08 | below(8);
		packet.length = PAYLOAD * (1 + below(8));
		packet.header_data = (u64)PAYLOAD << 32 | PAYLOAD * below(8);
		((u64 *)&packet)[below(ARRAY_SIZE(widths))] = random64() >> below(64);
		send_packet(fd, &packet);
		while (ibv_poll_cq(b->recv_cq, 1, &wc))
			post_ru_receive(b, 1, 0, 100);
	}

	/* Frames between two ends stay in order, so this one is the last. */
	packet = good_send();
	packet.source_pdc = 100;
	packet.initiator = 78;
	for (int i = 0; i < RANK_DEPTH / 2; i++)
		post_ru_receive(b, 1, 0, 100);
	send_packet(fd, &packet);
	do
		wc = next_wc(b->recv_cq);
	while (wc.status || keel_wc_src_id(&wc) != 78);
	expect_poisoned(b->memory + 200, RANK_MEMORY - 200);
}

static const struct test_case cases[] = {
	CASE(undamaged),
	CASE(answers_a_read),
	CASE(bad_answers),
	CASE(abandoned_message),
	CASE(unprivileged_socket),
	CASE(without_the_secret),
	CASE(damaged),
	CASE(random_fields),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
