// SPDX-License-Identifier: GPL-2.0
/* Damaged, forged and reordered packets for a job. */
#include <arpa/inet.h>

#include "lib/frame.h"
#include "lib/job_packet.h"
#include "lib/rank.h"

#define JOB		0x123456
#define QPN		0x00c00d
#define FIRST_PSN	0xfffffffe
#define PAYLOAD		16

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

static int open_socket(u16 port)
{
	return open_job_socket(end_a.gid, port);
}

static struct captured next_captured(int tap)
{
	struct captured captured;

	wait_until(capture(tap, &captured));
	return captured;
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
	struct captured captured;
	struct answer answer;

	set_up(NULL);
	packet.opcode = 2;
	packet.ses_flags = 0x0b;
	packet.key = b->mr->rkey;
	packet.message = 5;
	packet.payload = 0;
	send_packet(open_socket(PRIVILEGED), &packet);
	captured = next_captured(tap);
	answer = captured.answer;
	expect_eq(captured.size, ANSWER_LEN + PAYLOAD);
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
	struct captured captured;
	struct packet packet;

	ru_post(b, RDMA_READ, .index = qpn, .len = PAYLOAD, .rkey = 0x1234, .remote = 0x5678);
	captured = next_captured(tap);
	packet = captured.packet;
	expect_eq(captured.size, REQUEST_LEN);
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

static const struct test_case cases[] = {
	CASE(undamaged),
	CASE(answers_a_read),
	CASE(bad_answers),
	CASE(abandoned_message),
	CASE(unprivileged_socket),
	CASE(without_the_secret),
	CASE(damaged),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
