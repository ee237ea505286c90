// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "flow.h"

/* Each message is a piece of one pattern, and starts at another of this many places in it. */
#define STARTS		65521

/* The pattern has no word of 0, so one in each piece of a buffer shows that it has not come. */
#define PIECE		256

/* An RU send can be passed by no more messages than this. */
#define RECENT		4096

/* A request or a receive, which its completion names. */
struct slot {
	struct flow *flow;
	bool receive;
	u32 message;
	u8 *buffer;	/* where the data lands, if this slot says so */
};

static const struct flow_kind kinds[] = {
	{ "write", OVER_RC, IBV_WR_RDMA_WRITE },
	{ "read", OVER_RC, IBV_WR_RDMA_READ },
	{ "send", OVER_RC, IBV_WR_SEND_WITH_IMM },
	{ "uc", OVER_UC, IBV_WR_SEND_WITH_IMM },
	{ "ud", OVER_UD, IBV_WR_SEND_WITH_IMM },
	{ "ru_write", OVER_RU, IBV_WR_RDMA_WRITE },
	{ "ru_read", OVER_RU, IBV_WR_RDMA_READ },
	{ "ru_send", OVER_RU, IBV_WR_SEND_WITH_IMM },
	{ "tcp", OVER_TCP },
};

static u64 *pattern;

const struct flow_kind *find_flow_kind(const char *name)
{
	for_each_row(kind, kinds)
		if (!strcmp(kind->name, name))
			return kind;
	fail("there is no kind of flow named %s", name);
}

static bool is_send(const struct flow *flow)
{
	return flow->kind->op == IBV_WR_SEND_WITH_IMM;
}

static bool is_read(const struct flow *flow)
{
	return flow->kind->op == IBV_WR_RDMA_READ;
}

static u32 header_size(const struct flow *flow)
{
	return flow->kind->transport == OVER_UD ? GRH : 0;
}

static u8 *message_data(const struct flow *flow, u32 message)
{
	return (u8 *)&pattern[(flow->index * 7919ULL + message * 613ULL) % STARTS];
}

void open_host(struct host *host, const struct flow_options *options, u32 flows)
{
	size_t words = STARTS + options->size / sizeof(*pattern);
	struct ibv_context *ctx;

	if (!pattern) {
		pattern = must(calloc(words, sizeof(*pattern)));
		for (size_t i = 0; i < words; i++)
			pattern[i] = random64();
	}
	open_end(&host->end);
	ctx = host->end.ctx;
	host->pattern = must(ibv_reg_mr(host->end.pd, pattern, words * sizeof(*pattern),
					IBV_ACCESS_REMOTE_READ));
	host->channel = must(ibv_create_comp_channel(ctx));
	host->cq = must(ibv_create_cq(ctx, flows * (3 * options->depth + 64), NULL,
				      host->channel, 0));
	expect_ok(ibv_req_notify_cq(host->cq, 0));
}

/* The sender can post again before the receiver is served, and paced flows never wait. */
static u32 receive_count(const struct flow *flow)
{
	if (!is_send(flow))
		return 0;
	return is_paced(flow) ? 64 : 2 * flow->options->depth;
}

static struct ibv_qp_cap capacity(const struct flow *flow)
{
	return (struct ibv_qp_cap){ flow->options->depth, receive_count(flow) ?: 1, 1, 1 };
}

static struct ibv_ah_attr flow_path(const struct flow *flow, const struct flow_end *end)
{
	const struct flow_end *peer = end == &flow->from ? &flow->to : &flow->from;
	struct ibv_ah_attr path = path_to(&end->host->end, peer->host->end.gid);

	path.grh.traffic_class = flow->options->traffic_class;
	return path;
}

static void create_verbs_qp(const struct flow *flow, struct flow_end *end)
{
	static const enum ibv_qp_type types[] = {
		[OVER_RC] = IBV_QPT_RC, [OVER_UC] = IBV_QPT_UC, [OVER_UD] = IBV_QPT_UD,
	};
	struct ibv_qp_init_attr init = {
		.send_cq = end->host->cq,
		.recv_cq = end->host->cq,
		.cap = capacity(flow),
		.qp_type = types[flow->kind->transport],
	};

	end->qp = must(ibv_create_qp(end->host->end.pd, &init));
}

static void connect_verbs_qp(const struct flow *flow, struct flow_end *end, u32 peer_qpn)
{
	const struct flow_options *options = flow->options;
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS_REMOTE,
		.ah_attr = flow_path(flow, end),
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer_qpn,
		/* The numbers wrap early in each run. */
		.rq_psn = 0xffff00,
		.sq_psn = 0xffff00,
		.max_dest_rd_atomic = options->max_rd_atomic,
		.max_rd_atomic = options->max_rd_atomic,
		.min_rnr_timer = 14,
		.timeout = options->timeout,
		.retry_cnt = options->retry_cnt,
		.rnr_retry = 7,
	};

	enter_netns(&end->host->end);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		expect_ok(ibv_modify_qp(end->qp, &attr,
					step_mask(end->qp->qp_type, attr.qp_state)));
	if (flow->kind->transport == OVER_UD)
		end->ah = must(ibv_create_ah(end->host->end.pd, &attr.ah_attr));
}

/* Each host has job 1. A flow's index is that of its peer in the table, and both QPs' number. */
static void create_ru_qp(const struct flow *flow, struct flow_end *end)
{
	struct keel_ah_attr_ex peer = { flow_path(flow, end), flow->index };
	struct host *host = end->host;
	struct keel_job_attr job = {
		.id = 1, .max_addr_entries = MAX_FLOWS, .sgid_index = host->end.gid_index,
	};
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};
	struct keel_qp_init_attr init = {
		.comp_mask = KEEL_QP_MASK_SOURCE_QPN,
		.pd = host->end.pd,
		.send_cq = host->cq,
		.recv_cq = host->cq,
		.cap = capacity(flow),
		.source_qpn = flow->index,
		.qp_attr = &attr,
		.qp_attr_mask = IBV_QP_ACCESS_FLAGS,
	};

	enter_netns(&host->end);
	if (!host->job) {
		host->job = must(keel_alloc_job(host->end.ctx, &job, NULL));
		host->key = must(keel_create_jkey(host->end.pd, host->job));
	}
	init.job_key = host->key;
	end->ru = must(keel_create_qp(host->end.ctx, &init));
	expect_ok(keel_insert_addr(host->job, &peer, flow->index));
}

static void set_option(int fd, int level, int name, int value)
{
	expect_ok(setsockopt(fd, level, name, &value, sizeof(value)));
}

/* An IPv6 socket takes an IPv4 GID too, since that is a mapped address. */
static int bound_socket(const struct flow *flow, const struct host *host)
{
	struct sockaddr_in6 name = { .sin6_family = AF_INET6 };
	const struct linger abort = { .l_onoff = 1 };
	int fd;

	enter_netns(&host->end);
	memcpy(&name.sin6_addr, &host->end.gid, sizeof(name.sin6_addr));
	fd = socket(AF_INET6, SOCK_STREAM, 0);
	expect_ok(bind(fd, (void *)&name, sizeof(name)));
	set_option(fd, IPPROTO_IP, IP_TOS, flow->options->traffic_class);
	set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, flow->options->traffic_class);

	/* What is unsent when the program ends must not load the link in the next run. */
	expect_ok(setsockopt(fd, SOL_SOCKET, SO_LINGER, &abort, sizeof(abort)));
	return fd;
}

static void connect_tcp(struct flow *flow)
{
	int listener = bound_socket(flow, flow->to.host);
	struct sockaddr_in6 name;
	socklen_t len = sizeof(name);

	expect_ok(listen(listener, 1));
	expect_ok(getsockname(listener, (void *)&name, &len));
	flow->from.socket = bound_socket(flow, flow->from.host);
	set_option(flow->from.socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 64 * KIB);
	expect_ok(connect(flow->from.socket, (void *)&name, len));
	flow->to.socket = accept(listener, NULL, NULL);
	expect(flow->to.socket >= 0);
	close(listener);
}

static void post_slot_receive(struct slot *slot)
{
	struct flow *flow = slot->flow;
	struct ibv_sge sge = {
		.addr = (uintptr_t)slot->buffer - header_size(flow),
		.length = flow->size + header_size(flow),
		.lkey = flow->buffers->lkey,
	};
	struct ibv_recv_wr wr = { (uintptr_t)slot, NULL, &sge, 1 }, *bad;

	if (flow->to.ru)
		expect_ok(keel_post_recv(flow->to.ru, &wr, &bad));
	else
		expect_ok(ibv_post_recv(flow->to.qp, &wr, &bad));
}

static void create_slots(struct flow *flow)
{
	u32 depth = flow->options->depth, receives = receive_count(flow);
	size_t stride = header_size(flow) + flow->size, size = (receives ?: depth) * stride;
	u8 *memory = must(calloc(1, size));

	flow->buffers = must(ibv_reg_mr(flow->to.host->end.pd, memory, size,
					IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	flow->slot_count = depth + receives;
	flow->slots = must(calloc(flow->slot_count, sizeof(*flow->slots)));
	flow->recent = must(calloc(RECENT, sizeof(*flow->recent)));
	for (u32 i = 0; i < flow->slot_count; i++) {
		struct slot *slot = &flow->slots[i];

		*slot = (struct slot){ .flow = flow, .receive = i >= depth };
		if (slot->receive || !receives) {
			slot->buffer = memory + header_size(flow);
			memory += stride;
		}
		if (slot->receive)
			post_slot_receive(slot);
	}
}

void open_flow(struct flow *flow, struct host *from, struct host *to)
{
	flow->from.host = from;
	flow->to.host = to;
	flow->size = flow->options->size;
	if (flow->kind->transport == OVER_UD && flow->size > MTU)
		flow->size = MTU;

	if (flow->kind->transport == OVER_TCP) {
		connect_tcp(flow);
		return;
	}
	if (flow->kind->transport == OVER_RU) {
		create_ru_qp(flow, &flow->from);
		create_ru_qp(flow, &flow->to);
	} else {
		create_verbs_qp(flow, &flow->from);
		create_verbs_qp(flow, &flow->to);
		connect_verbs_qp(flow, &flow->from, flow->to.qp->qp_num);
		connect_verbs_qp(flow, &flow->to, flow->from.qp->qp_num);
	}
	create_slots(flow);
}

static void post_as_ru(struct keel_qp *qp, const struct ibv_send_wr *wr, u32 index)
{
	keel_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		keel_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		keel_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else
		keel_wr_send_imm(qp, wr->imm_data);
	keel_wr_set_ru_addr(qp, NULL, index);
	keel_wr_set_sge_list(qp, 1, wr->sg_list);
	expect_ok(keel_wr_complete(qp));
}

static void post_message(struct slot *slot)
{
	struct flow *flow = slot->flow;
	struct flow_end *requester = is_read(flow) ? &flow->to : &flow->from;
	uintptr_t source = (uintptr_t)message_data(flow, flow->posted);
	const struct ibv_mr *source_mr = flow->from.host->pattern;
	struct ibv_sge sge = { source, flow->size, source_mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = (uintptr_t)slot,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = flow->kind->op,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htonl(flow->posted),
		.wr.rdma = { (uintptr_t)slot->buffer, flow->buffers->rkey },
	};

	if (is_read(flow)) {
		sge = (struct ibv_sge){ (uintptr_t)slot->buffer, flow->size, flow->buffers->lkey };
		wr.wr.rdma = (typeof(wr.wr.rdma)){ source, source_mr->rkey };
	} else if (requester->ah) {
		wr.wr.ud = (typeof(wr.wr.ud)){ requester->ah, flow->to.qp->qp_num, QKEY };
	}
	slot->message = flow->posted++;
	if (requester->ru)
		post_as_ru(requester->ru, &wr, flow->index);
	else
		expect_ok(ibv_post_send(requester->qp, &wr, &bad));
}

void start_flow(struct flow *flow)
{
	flow->last_delivery = now();
	flow->due = now();
	if (flow->kind->transport == OVER_TCP || is_paced(flow))
		return;
	for (u32 i = 0; i < flow->options->depth; i++)
		post_message(&flow->slots[i]);
}

/* Take the responder away without a word, as the death of its host would. */
void orphan_flow(struct flow *flow)
{
	struct flow_end *responder = is_read(flow) ? &flow->from : &flow->to;

	expect_ok(responder->ru ? keel_destroy_qp(responder->ru) : ibv_destroy_qp(responder->qp));
	flow->orphaned = now();
}

void note_pause(struct flow *flow)
{
	double time = now();

	if (!flow->stopped && time - flow->last_delivery > flow->longest_pause)
		flow->longest_pause = time - flow->last_delivery;
	flow->last_delivery = time;
}

static void count_delivery(struct flow *flow, u32 message)
{
	note_pause(flow);
	flow->delivered++;
	if (message >= flow->newest)
		flow->newest = message + 1;
}

static void check_message(struct slot *slot, u32 message)
{
	struct flow *flow = slot->flow;

	if (memcmp(slot->buffer, message_data(flow, message), flow->size)) {
		note("%s flow %u, message %u", flow->kind->name, flow->index, message);
		expect_same(slot->buffer, message_data(flow, message), flow->size);
	}
	for (u32 at = 0; at < flow->size; at += PIECE)
		*(u64 *)(slot->buffer + at) = 0;
	count_delivery(flow, message);
}

static void take_receive(struct slot *slot, const struct ibv_wc *wc)
{
	u32 message = ntohl(wc->imm_data);
	struct flow *flow = slot->flow;
	u64 *seen = &flow->recent[message % RECENT];

	if (wc->byte_len != header_size(flow) + flow->size || message >= flow->posted ||
	    *seen == message + 1ULL ||
	    (flow->kind->transport == OVER_RC && message != flow->delivered))
		fail("%s flow %u: message %u of %u bytes came after %u others", flow->kind->name,
		     flow->index, message, wc->byte_len, flow->delivered);
	*seen = message + 1ULL;
	check_message(slot, message);
	if (!flow->orphaned)
		post_slot_receive(slot);
}

static void take_completion(const struct ibv_wc *wc)
{
	struct slot *slot = (struct slot *)wc->wr_id;
	struct flow *flow = slot->flow;

	if (flow->orphaned && !flow->died && wc->status == IBV_WC_RETRY_EXC_ERR)
		flow->died = now();
	if (flow->died)
		return;
	if (wc->status)
		fail("%s flow %u: a %s ended in '%s' after %u messages", flow->kind->name,
		     flow->index, slot->receive ? "receive" : "request",
		     ibv_wc_status_str(wc->status), flow->delivered);
	if (slot->receive) {
		take_receive(slot, wc);
		return;
	}
	flow->completed++;
	if (slot->buffer)
		check_message(slot, slot->message);
	if (!flow->stopped && !is_paced(flow))
		post_message(slot);
}

/* Whatever comes after the CQ is armed again raises an event, so a fast flow holds up no other. */
void serve_host(struct host *host)
{
	static struct ibv_wc *wcs;
	struct ibv_cq *cq;
	void *context;
	int count;

	expect_ok(ibv_get_cq_event(host->channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	expect_ok(ibv_req_notify_cq(cq, 0));
	wcs = must(realloc(wcs, cq->cqe * sizeof(*wcs)));
	count = ibv_poll_cq(cq, cq->cqe, wcs);
	expect(count >= 0);
	for (int i = 0; i < count; i++)
		take_completion(&wcs[i]);
}

void serve_paced(struct flow *flow)
{
	flow->due = now() + flow->size * 8 / 1e3 / flow->options->kbit;
	if (flow->posted - flow->completed < flow->options->depth)
		post_message(&flow->slots[0]);
}

static bool tcp_moved(const struct flow *flow, ssize_t result)
{
	if (!result || (result < 0 && errno != EAGAIN))
		fail("tcp flow %u: %s", flow->index, result ? strerror(errno) : "it was closed");
	return result > 0;
}

static bool write_tcp(struct flow *flow)
{
	u32 at = flow->written % flow->size;
	ssize_t len = send(flow->from.socket, message_data(flow, flow->posted) + at,
			   flow->size - at, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (!tcp_moved(flow, len))
		return false;
	flow->written += len;
	flow->posted = flow->written / flow->size;
	return true;
}

static bool read_tcp(struct flow *flow)
{
	u32 at = flow->read % flow->size, left = flow->size - at;
	static u8 buffer[64 * KIB];
	ssize_t len = recv(flow->to.socket, buffer, left < sizeof(buffer) ? left : sizeof(buffer),
			   MSG_DONTWAIT);

	if (!tcp_moved(flow, len))
		return false;
	expect_same(buffer, message_data(flow, flow->delivered) + at, len);
	flow->read += len;
	if (len == left)
		count_delivery(flow, flow->delivered);
	return true;
}

/* The sockets report edges, so each is served until it would block. */
void serve_tcp(struct flow *flow)
{
	while (!flow->stopped && write_tcp(flow))
		;
	while (read_tcp(flow))
		;
}

/*
 * The bytes that have reached the receiver. On a slow link with many flows few messages
 * end within a run, so those under way count for as much as has landed in their buffers.
 */
u64 flow_progress(const struct flow *flow)
{
	u64 bytes = (u64)flow->delivered * flow->size;

	if (flow->kind->transport == OVER_TCP)
		return flow->read;
	if (is_paced(flow))
		return bytes;
	for (const struct slot *slot = flow->slots; slot < flow->slots + flow->slot_count; slot++)
		for (u32 at = 0; slot->buffer && at < flow->size; at += PIECE)
			if (*(u64 *)(slot->buffer + at))
				bytes += flow->size - at < PIECE ? flow->size - at : PIECE;
	return bytes;
}

/* TCP is checked as it is read, and is not waited for: its back-off can last for minutes. */
bool flow_drained(const struct flow *flow)
{
	if (flow->orphaned)
		return flow->died;
	if (flow->kind->transport == OVER_TCP)
		return true;
	return flow->completed == flow->posted &&
	       (is_paced(flow) || flow->delivered == flow->posted);
}
