// SPDX-License-Identifier: GPL-2.0
/*
 * transfer -d DEVICE -g GID-INDEX -t rc|uc|ud [-A] [SERVER]
 *
 * Run every operation of a transport from the client to the server, and check
 * every byte of both buffers, the gaps between messages included. The stock
 * pingpongs look at one byte in a page, and perftest at none.
 * -A leaves out the atomics.
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TCP_PORT	18515
#define QKEY		0x4b65656c
#define MTU		1024
#define GRH_SIZE	40
#define GAP		61
#define BUFFER_SIZE	(128 * 1024)
#define DEPTH		32
#define INLINE_SIZE	64
#define POISON		0xee
#define FIRST_PSN	0xffffe0	/* wraps within the first operation */

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define ON(type)	(1 << IBV_QPT_##type)

#define check(cond) do {						\
	if (!(cond))							\
		errx(1, "%s: line %d: %s", doing, __LINE__, #cond);	\
} while (0)

struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
	unsigned int transports;
	bool uses_recv, immediate, inlined;
};

static const struct operation operations[] = {
	{ "send", IBV_WR_SEND, ON(RC) | ON(UC) | ON(UD), .uses_recv = true },
	{ "inline send", IBV_WR_SEND, ON(RC) | ON(UC) | ON(UD),
	  .uses_recv = true, .inlined = true },
	{ "send with immediate", IBV_WR_SEND_WITH_IMM, ON(RC) | ON(UC) | ON(UD),
	  .uses_recv = true, .immediate = true },
	{ "write", IBV_WR_RDMA_WRITE, ON(RC) | ON(UC) },
	{ "write with immediate", IBV_WR_RDMA_WRITE_WITH_IMM, ON(RC) | ON(UC),
	  .uses_recv = true, .immediate = true },
	{ "read", IBV_WR_RDMA_READ, ON(RC) },
};

/* Each amount of padding, both sides of a packet boundary, and many packets. */
static const uint32_t sizes[] = { 1, 2, 3, 64, MTU - 1, MTU, MTU + 1, 2 * MTU, 4099, 65541 };

/* What the ends tell each other. Both are x86 guests, so byte order is no concern. */
struct address {
	union ibv_gid gid;
	uint64_t buffer;
	uint32_t qpn, rkey;
};

static const char *doing = "set-up";
static uint8_t *buffer;
static uint8_t expected[BUFFER_SIZE];
static struct address remote;
static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct ibv_ah *ah;
static bool client;
static int sock;

static void open_socket(const char *server)
{
	struct sockaddr_in sin = { .sin_family = AF_INET, .sin_port = htons(TCP_PORT) };
	int one = 1;

	sock = socket(AF_INET, SOCK_STREAM, 0);
	check(!setsockopt(sock, SOL_SOCKET, SO_REUSEADDR, &one, sizeof(one)));
	check(!setsockopt(sock, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one)));
	if (server) {
		check(inet_pton(AF_INET, server, &sin.sin_addr) == 1);
		check(!connect(sock, (struct sockaddr *)&sin, sizeof(sin)));
	} else {
		check(!bind(sock, (struct sockaddr *)&sin, sizeof(sin)) && !listen(sock, 1));
		sock = accept(sock, NULL, NULL);
	}
}

static void swap_with_peer(const void *out, void *in, size_t size)
{
	check(send(sock, out, size, MSG_NOSIGNAL) == size);
	check(recv(sock, in, size, MSG_WAITALL) == size);
}

static void meet_peer(void)
{
	char byte = 0;

	swap_with_peer(&byte, &byte, 1);
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	for (; device && *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return ibv_open_device(*device);
	return NULL;
}

static void create_qp(const char *device, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.cap = { DEPTH, DEPTH, 2, 2, INLINE_SIZE },
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_context *context = open_device(device);
	struct ibv_pd *pd;

	check(context);
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 2 * DEPTH, NULL, NULL, 0);
	buffer = malloc(BUFFER_SIZE);
	check(pd && cq && buffer);
	mr = ibv_reg_mr(pd, buffer, BUFFER_SIZE,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC);
	init.send_cq = cq;
	init.recv_cq = cq;
	qp = ibv_create_qp(pd, &init);
	check(mr && qp);
}

static void connect_qp(int gid_index)
{
	struct address local = { .buffer = (uintptr_t)buffer, .qpn = qp->qp_num, .rkey = mr->rkey };
	int init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	int rtr = IBV_QP_STATE, rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = {
			.grh = { .sgid_index = gid_index, .hop_limit = 64 },
			.is_global = 1,
			.port_num = 1,
		},
		.port_num = 1,
		.qkey = QKEY,
		.path_mtu = IBV_MTU_1024,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 15,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	check(!ibv_query_gid(qp->context, 1, gid_index, &local.gid));
	swap_with_peer(&local, &remote, sizeof(local));
	attr.ah_attr.grh.dgid = remote.gid;
	attr.dest_qp_num = remote.qpn;

	if (qp->qp_type == IBV_QPT_UD) {
		init |= IBV_QP_QKEY;
		ah = ibv_create_ah(qp->pd, &attr.ah_attr);
		check(ah);
	} else {
		init |= IBV_QP_ACCESS_FLAGS;
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	}
	if (qp->qp_type == IBV_QPT_RC) {
		attr.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts |= IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		       IBV_QP_RNR_RETRY;
	}

	attr.qp_state = IBV_QPS_INIT;
	check(!ibv_modify_qp(qp, &attr, init));
	attr.qp_state = IBV_QPS_RTR;
	check(!ibv_modify_qp(qp, &attr, rtr));
	attr.qp_state = IBV_QPS_RTS;
	check(!ibv_modify_qp(qp, &attr, rts));
}

static struct ibv_wc complete(uint64_t id)
{
	struct ibv_wc wc;
	int n;

	while (!(n = ibv_poll_cq(cq, 1, &wc)))
		usleep(200);
	check(n == 1);
	if (wc.status)
		errx(1, "%s: request %lu: %s", doing, wc.wr_id, ibv_wc_status_str(wc.status));
	check(wc.wr_id == id);
	return wc;
}

static uint32_t grh_size(void)
{
	return qp->qp_type == IBV_QPT_UD ? GRH_SIZE : 0;
}

/* Where message i lies, in either buffer. A GRH fits in the gap before it. */
static size_t offset_of(int i)
{
	return i ? offset_of(i - 1) + sizes[i - 1] + GAP : GAP;
}

static int message_count(const struct operation *op)
{
	uint32_t limit = op->inlined ? INLINE_SIZE : grh_size() ? MTU : BUFFER_SIZE;
	int n = 0;

	while (n < ARRAY_SIZE(sizes) && sizes[n] <= limit)
		n++;
	return n;
}

/* Describe a range in two pieces, if it can be cut after @first bytes. */
static int scatter(struct ibv_sge *sge, size_t offset, uint32_t length, uint32_t first)
{
	uintptr_t start = (uintptr_t)buffer + offset;

	sge[0] = (struct ibv_sge){ start, first ?: length, mr->lkey };
	sge[1] = (struct ibv_sge){ start + first, length - first, mr->lkey };
	return first ? 2 : 1;
}

static void post_recv(int id, size_t offset, uint32_t length)
{
	struct ibv_sge sge[2];
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = sge }, *bad;

	wr.num_sge = scatter(sge, offset - grh_size(), length + grh_size(),
			     grh_size() + length / 2);
	check(!ibv_post_recv(qp, &wr, &bad));
}

static void post_send(const struct operation *op, int i)
{
	/* libbnxt_re 44 garbles inline data unless each piece but the last has 16 bytes. */
	uint32_t first = sizes[i] / (op->inlined ? INLINE_SIZE / 16 : 3);
	struct ibv_sge sge[2];
	struct ibv_send_wr *bad, wr = {
		.wr_id = i,
		.sg_list = sge,
		.num_sge = scatter(sge, offset_of(i), sizes[i], first),
		.opcode = op->opcode,
		.send_flags = op->inlined ? IBV_SEND_INLINE : 0,
		.imm_data = htonl(QKEY + i),
		.wr.rdma = { remote.buffer + offset_of(i), remote.rkey },
	};

	if (ah) {
		wr.wr.ud.ah = ah;
		wr.wr.ud.remote_qpn = remote.qpn;
		wr.wr.ud.remote_qkey = QKEY;
	}
	check(!ibv_post_send(qp, &wr, &bad));
}

static void request(const struct operation *op, int count)
{
	struct ibv_send_wr *bad, last = { .wr_id = count, .opcode = IBV_WR_SEND };
	bool silent = op->opcode == IBV_WR_RDMA_WRITE;

	meet_peer();
	for (int i = 0; i < count; i++)
		post_send(op, i);
	/* A UC write completes before it lands: an empty send tells the server when it has. */
	if (silent)
		check(!ibv_post_send(qp, &last, &bad));
	for (int i = 0; i < count + silent; i++)
		complete(i);
}

static void respond(const struct operation *op, int count)
{
	struct ibv_recv_wr *bad, last = { .wr_id = count };
	bool silent = op->opcode == IBV_WR_RDMA_WRITE;

	for (int i = 0; op->uses_recv && i < count; i++)
		post_recv(i, offset_of(i), sizes[i]);
	if (silent)
		check(!ibv_post_recv(qp, &last, &bad));
	meet_peer();

	for (int i = 0; op->uses_recv && i < count; i++) {
		struct ibv_wc wc = complete(i);

		check(wc.byte_len == sizes[i] + grh_size());
		check(!!(wc.wc_flags & IBV_WC_WITH_IMM) == op->immediate);
		check(!op->immediate || wc.imm_data == htonl(QKEY + i));
		check(!ah || (wc.src_qp == remote.qpn && wc.wc_flags & IBV_WC_GRH));
		memset(buffer + offset_of(i) - grh_size(), POISON, grh_size());
	}
	if (silent)
		check(complete(count).byte_len == 0);
}

static void run_operation(const struct operation *op)
{
	bool source = client != (op->opcode == IBV_WR_RDMA_READ);
	int count = message_count(op);

	doing = op->name;
	memset(buffer, POISON, BUFFER_SIZE);
	memset(expected, POISON, BUFFER_SIZE);
	srandom(op - operations + 1);
	for (int i = 0; i < count; i++)
		for (size_t at = offset_of(i), end = at + sizes[i]; at < end; at++)
			expected[at] = random();
	if (source)
		memcpy(buffer, expected, BUFFER_SIZE);

	if (client)
		request(op, count);
	else
		respond(op, count);
	meet_peer();

	for (size_t at = 0; at < BUFFER_SIZE; at++)
		if (buffer[at] != expected[at])
			errx(1, "%s: byte %zu is %#x, expected %#x",
			     doing, at, buffer[at], expected[at]);
	warnx("%s: %d messages verified", doing, count);
}

/* Work on the first word of the server's buffer, and return what it held. */
static uint64_t atomic(enum ibv_wr_opcode opcode, uint64_t compare_add, uint64_t swap)
{
	struct ibv_sge sge = { (uintptr_t)buffer, sizeof(uint64_t), mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.wr.atomic = { remote.buffer, compare_add, swap, remote.rkey },
	};
	uint64_t old;

	check(!ibv_post_send(qp, &wr, &bad));
	complete(0);
	memcpy(&old, buffer, sizeof(old));
	return old;
}

static void run_atomics(void)
{
	const uint64_t first = 0x01020304ffffff00, step = 0x100000033, last = 0x1122334455667788;
	uint64_t value = first;

	doing = "atomics";
	memcpy(buffer, &first, sizeof(first));
	meet_peer();
	if (client) {
		for (int i = 0; i < 16; i++, value += step)
			check(atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, step, 0) == value);
		check(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, first, 0) == value);
		check(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, value, last) == value);
	}
	meet_peer();
	check(client || !memcmp(buffer, &last, sizeof(last)));
	warnx("%s: verified", doing);
}

int main(int argc, char **argv)
{
	enum ibv_qp_type type = 0;
	const char *device = NULL;
	int option, gid_index = 0;
	bool atomics = true;

	while ((option = getopt(argc, argv, "Ad:g:t:")) > 0 && option != '?') {
		if (option == 'd')
			device = optarg;
		else if (option == 'g')
			gid_index = atoi(optarg);
		else if (option == 'A')
			atomics = false;
		else
			type = !strcmp(optarg, "rc") ? IBV_QPT_RC :
			       !strcmp(optarg, "uc") ? IBV_QPT_UC :
			       !strcmp(optarg, "ud") ? IBV_QPT_UD : 0;
	}
	if (option == '?' || !device || !type)
		errx(2, "usage: -d DEVICE -g GID-INDEX -t rc|uc|ud [-A] [SERVER]");

	client = optind < argc;
	create_qp(device, type);
	open_socket(argv[optind]);
	connect_qp(gid_index);
	for (int i = 0; i < ARRAY_SIZE(operations); i++)
		if (operations[i].transports & 1 << type)
			run_operation(&operations[i]);
	if (type == IBV_QPT_RC && atomics)
		run_atomics();
	return 0;
}
