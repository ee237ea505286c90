// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: 9p_refuser ADDRESS PORT
 *
 * The start of a 9P2000.L server over RDMA. It takes one client, agrees to its version, and refuses
 * its attach with EDQUOT. It prints the version and the name that the client asked for.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <string.h>

enum { RLERROR = 7, TVERSION = 100, RVERSION = 101, TATTACH = 104 };

/* A message starts with its size (4 bytes), its type (1) and a tag (2), all little-endian. */
#define TYPE		4
#define BODY		7
#define MESSAGE_MAX	256

static unsigned char messages[2][MESSAGE_MAX];
static struct rdma_cm_id *id;
static struct ibv_mr *mr;

static void must(int failed, const char *what)
{
	if (failed)
		err(1, "%s", what);
}

static void receive(const unsigned char *message, int type)
{
	struct ibv_wc wc;

	must(rdma_get_recv_comp(id, &wc) != 1, "receiving");
	if (wc.status || message[TYPE] != type || message[0] != wc.byte_len)
		errx(1, "status %d, type %d, %u bytes", wc.status, message[TYPE], wc.byte_len);
}

/* A string is its length (2 bytes) and its characters. */
static void print_string(const char *name, const unsigned char *string)
{
	printf("%s %.*s\n", name, string[0], string + 2);
}

static void reply(unsigned char *message, int type, int size)
{
	message[0] = size;
	message[TYPE] = type;
	must(rdma_post_send(id, NULL, message, size, mr, IBV_SEND_SIGNALED), "sending");
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP }, *ai;
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 2, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	unsigned char *version = messages[0], *attach = messages[1], *user = attach + BODY + 8;
	uint32_t error = htole32(EDQUOT);
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;

	if (argc != 3)
		errx(2, "usage: 9p_refuser ADDRESS PORT");
	must(rdma_getaddrinfo(argv[1], argv[2], &hints, &ai), argv[1]);
	must(rdma_create_ep(&listener, ai, NULL, &attr) || rdma_listen(listener, 1), "listening");
	must(rdma_get_request(listener, &id), "waiting for a client");
	mr = rdma_reg_msgs(id, messages, sizeof(messages));
	must(!mr || rdma_post_recv(id, NULL, version, MESSAGE_MAX, mr) ||
	     rdma_post_recv(id, NULL, attach, MESSAGE_MAX, mr), "posting");
	must(rdma_accept(id, NULL), "accepting");

	/* The largest message size (4 bytes) and the version go back as they came. */
	receive(version, TVERSION);
	print_string("version", version + BODY + 4);
	reply(version, RVERSION, version[0]);

	/* Two file ids (4 bytes each) and the user's name come before the name of the tree. */
	receive(attach, TATTACH);
	print_string("attach", user + 2 + user[0]);
	memcpy(attach + BODY, &error, sizeof(error));
	reply(attach, RLERROR, BODY + sizeof(error));

	must(rdma_get_cm_event(id->channel, &event), "waiting for the client to go");
	return event->event != RDMA_CM_EVENT_DISCONNECTED;
}
