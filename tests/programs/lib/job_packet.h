/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packets for a job, built from the field widths of the formats and sent by a UDP
 * socket from end a to end b, over IPv4. Only root can bind the port that they need.
 */
#ifndef TESTS_JOB_PACKET_H
#define TESTS_JOB_PACKET_H

#include "check.h"
#include "end.h"

#define PRIVILEGED	700
#define REQUEST_LEN	56
#define ANSWER_LEN	52
#define MAX_JOB_PACKET	1400

/* Every field, in the order of the wire. */
struct packet {
	u64 type, next_header, pds_flags, clear_offset, psn, source_pdc, destination_pdc;
	u64 opcode, version, ses_flags, message, generation, job, pid, resource;
	u64 offset, initiator, key, header_data, length;

	u64 payload, cut, crc_error;
};

/* An ACK with a bitmap, and a response with data. */
struct answer {
	u64 type, next_header, pds_flags, ack_offset, cumulative_psn, source_pdc, destination_pdc;
	u64 congestion_type, psn_range, bitmap_offset, bitmap, congestion_state;
	u64 opcode, version, code, message, generation, job;
	u64 read_message, payload, modified, offset;
};

/* One packet, read in both ways. Its type says which of them is right. */
struct captured {
	struct packet packet;
	struct answer answer;
	size_t size;		/* without the CRC */
};

/* From the port of its choosing if @port is 0. Returns -1, with errno, if it cannot be bound. */
int open_job_socket(union ibv_gid source, u16 port);

/* These fill MAX_JOB_PACKET bytes, and return how many of them belong to the packet. */
size_t encode_packet(const struct packet *packet, u8 *out);
size_t encode_answer(const struct answer *answer, u8 *out);

/* It adds the CRC. */
void send_job_bytes(int fd, const u8 *bytes, size_t size, u32 crc_error);
void send_packet(int fd, const struct packet *packet);
void send_answer(int fd, const struct answer *answer);

/* Takes the next job packet from a tap, if there is one, and checks its port and CRC. */
bool capture(int tap, struct captured *captured);

#endif
