// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>

#include "bytes.h"
#include "job_packet.h"

#define JOB_PORT	4793
#define CRC_LEN		4

static const u8 widths[] = {
	5, 4, 7, 16, 32, 16, 16,
	8, 2, 6, 16, 8, 24, 16, 16,
	64, 32, 64, 64, 32,
};

static const u8 answer_widths[] = {
	5, 4, 7, 16, 32, 16, 16,
	8, 8, 16, 64, 64,
	8, 2, 6, 16, 8, 24,
	16, 16, 32, 32,
};

int open_job_socket(union ibv_gid source, u16 port)
{
	struct sockaddr_in name = { AF_INET, htons(port) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), on = 1;

	/* The CRC covers the UDP checksum. */
	expect_ok(setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)));
	if (memcmp(&source, &end_a.gid, sizeof(source)))
		expect_ok(setsockopt(fd, SOL_IP, IP_TRANSPARENT, &on, sizeof(on)));
	memcpy(&name.sin_addr, source.raw + 12, 4);
	if (bind(fd, (void *)&name, sizeof(name)))
		return -1;
	name.sin_port = htons(JOB_PORT);
	memcpy(&name.sin_addr, end_b.gid.raw + 12, 4);
	expect_ok(connect(fd, (void *)&name, sizeof(name)));
	return fd;
}

static void pack(u8 *out, const u64 *fields, const u8 *bits, size_t count)
{
	size_t at = 0;

	memset(out, 'k', MAX_JOB_PACKET);
	for (size_t i = 0; i < count; i++)
		for (int bit = bits[i]; bit--; at++)
			out[at / 8] = out[at / 8] << 1 | (fields[i] >> bit & 1);
}

static void unpack(const u8 *in, u64 *fields, const u8 *bits, size_t count)
{
	size_t at = 0;

	for (size_t i = 0; i < count; i++)
		for (int bit = bits[i]; bit--; at++)
			fields[i] = fields[i] << 1 | (in[at / 8] >> (7 - at % 8) & 1);
}

size_t encode_packet(const struct packet *packet, u8 *out)
{
	pack(out, (const u64 *)packet, widths, ARRAY_SIZE(widths));
	return REQUEST_LEN + packet->payload - packet->cut;
}

size_t encode_answer(const struct answer *answer, u8 *out)
{
	pack(out, (const u64 *)answer, answer_widths, ARRAY_SIZE(answer_widths));
	return ANSWER_LEN + answer->payload;
}

void send_job_bytes(int fd, const u8 *bytes, size_t size, u32 crc_error)
{
	struct {
		struct in_addr source, destination;
		u16 source_port, port, length, checksum;
		u8 body[MAX_JOB_PACKET + CRC_LEN];
	} wire = { .port = htons(JOB_PORT), .length = htons(8 + size + CRC_LEN) };
	struct sockaddr_in name;

	expect_ok(getsockname(fd, (void *)&name, &(socklen_t){ sizeof(name) }));
	wire.source = name.sin_addr;
	wire.source_port = name.sin_port;
	memcpy(&wire.destination, end_b.gid.raw + 12, 4);
	memcpy(wire.body, bytes, size);
	put_be(wire.body + size, crc32c((u8 *)&wire, 16 + size) ^ crc_error, CRC_LEN);
	expect_eq(send(fd, wire.body, size + CRC_LEN, 0), size + CRC_LEN);
}

void send_packet(int fd, const struct packet *packet)
{
	u8 bytes[MAX_JOB_PACKET];

	send_job_bytes(fd, bytes, encode_packet(packet, bytes), packet->crc_error);
}

void send_answer(int fd, const struct answer *answer)
{
	u8 bytes[MAX_JOB_PACKET];

	send_job_bytes(fd, bytes, encode_answer(answer, bytes), 0);
}

bool capture(int tap, struct captured *captured)
{
	enum { PROTOCOL = 9, ADDRESSES = 12, UDP = 20, BODY = 28 };
	u8 wire[2 * KIB] = {};
	ssize_t end;

	do {
		end = recv(tap, wire, sizeof(wire), MSG_DONTWAIT) - CRC_LEN;
		if (end < 0)
			return false;
	} while (wire[PROTOCOL] != IPPROTO_UDP || get_be(wire + UDP + 2, 2) != JOB_PORT);

	expect(get_be(wire + UDP, 2) < 1024);
	expect_eq(get_be(wire + end, CRC_LEN), crc32c(wire + ADDRESSES, end - ADDRESSES));
	*captured = (struct captured){ .size = end - BODY };
	unpack(wire + BODY, (u64 *)&captured->packet, widths, ARRAY_SIZE(widths));
	unpack(wire + BODY, (u64 *)&captured->answer, answer_widths, ARRAY_SIZE(answer_widths));
	return true;
}
