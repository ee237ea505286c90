// SPDX-License-Identifier: GPL-2.0
/* iWARP between two programs: every operation, its errors, and the life of a connection. */
#include <arpa/inet.h>
#include <rdma/siw-abi.h>

#include "lib/cm.h"
#include "lib/pair.h"

static const u32 sizes[] = { 1, 2, 3, 4, 80, 1423, 1424, 1425, 4099, 32768, 65541, MIB + 3 };

static void every_operation(void)
{
	struct pair *p = new_pair(.size = MIB + 8);

	for_each_row(len, sizes) {
		note("%u bytes", *len);
		fill_random(p->a.mem, *len);
		post(&p->a, IBV_WR_RDMA_WRITE, .len = *len, .to = 5);
		post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = 0);
		sent(&p->a, 0);
		sent(&p->a, 1);
		expect_same(p->b.mem + 5, p->a.mem, *len);
		expect_only_touched(&p->b, 5, *len);

		memset(p->a.mem, POISON, *len);
		post(&p->a, IBV_WR_RDMA_READ, .id = 2, .at = 3, .len = *len, .to = 5);
		expect_eq(sent(&p->a, 2).byte_len, *len);
		expect_same(p->a.mem + 3, p->b.mem + 5, *len);
		expect_only_touched(&p->a, 3, *len);

		poison(&p->b);
		post_recv(&p->b, .id = 3, .len = *len + 1);
		post(&p->a, IBV_WR_SEND, .id = 4, .at = 3, .len = *len,
		     .flags = *len <= 80 ? IBV_SEND_INLINE : 0);
		sent(&p->a, 4);
		expect_eq(received(&p->b, 3).byte_len, *len);
		expect_same(p->b.mem, p->a.mem + 3, *len);
		expect_only_touched(&p->b, 0, *len);
		poison(&p->a);
		poison(&p->b);
	}
}

static void lists(void)
{
	struct pair *p = new_pair();
	struct ibv_sge a[3], b[3];

	for (int i = 0; i < 3; i++) {
		a[i] = (struct ibv_sge){ (uintptr_t)p->a.mem + (2 - i) * 2000, 2000,
					 p->a.mr->lkey };
		b[i] = (struct ibv_sge){ (uintptr_t)p->b.mem + i * 3000, 3000, p->b.mr->lkey };
	}
	fill_random(p->a.mem, 6000);
	post_recv(&p->b, .sge = b, .sges = 3);
	post(&p->a, IBV_WR_SEND, .sge = a, .sges = 3);
	sent(&p->a, 0);
	expect_eq(received(&p->b, 0).byte_len, 6000);
	for (int i = 0; i < 3; i++)
		expect_same(p->b.mem + i * 2000, p->a.mem + (2 - i) * 2000, 2000);

	poison(&p->a);
	post(&p->a, IBV_WR_RDMA_READ, .sge = a, .sges = 3);
	sent(&p->a, 0);
	for (int i = 0; i < 3; i++)
		expect_same(p->a.mem + (2 - i) * 2000, p->b.mem + i * 2000, 2000);
}

/* More reads than the depth, behind and before writes that fill TCP, in both directions. */
static void deep_queues_both_ways(void)
{
	enum { COUNT = 24, SLOT = 96 * KIB };
	struct pair *p = new_pair(.size = 3 * COUNT * SLOT, .depth = 2 * COUNT, .reads = 2);
	struct side *sides[] = { &p->a, &p->b };

	for_each_row(s, sides)
		fill_random((*s)->mem, COUNT * SLOT);
	for (u32 i = 0; i < COUNT; i++) {
		for_each_row(s, sides) {
			post(*s, IBV_WR_RDMA_WRITE, .id = 2 * i, .at = i * SLOT, .len = SLOT,
			     .to = (COUNT + i) * SLOT);
			post(*s, IBV_WR_RDMA_READ, .id = 2 * i + 1, .at = (2 * COUNT + i) * SLOT,
			     .len = SLOT, .to = (COUNT + i) * SLOT);
		}
	}
	for_each_row(s, sides) {
		for (u32 id = 0; id < 2 * COUNT; id++)
			sent(*s, id);
		expect_same((*s)->mem + 2 * COUNT * SLOT, (*s)->mem, COUNT * SLOT);
	}
}

static void fence(void)
{
	struct pair *p = new_pair(.size = 512 * KIB);

	fill_random(p->b.mem, 256 * KIB);
	post_recv(&p->b, .at = 256 * KIB, .len = 256 * KIB);
	post(&p->a, IBV_WR_RDMA_READ, .len = 256 * KIB, .unsignalled = true);
	post(&p->a, IBV_WR_SEND, .id = 1, .len = 256 * KIB, .flags = IBV_SEND_FENCE);
	sent(&p->a, 1);
	received(&p->b, 0);
	expect_same(p->b.mem + 256 * KIB, p->b.mem, 256 * KIB);
}

static void responder_speaks_first(void)
{
	struct pair *p = new_pair();

	post_recv(&p->a, .len = 8);
	post(&p->b, IBV_WR_SEND, .len = 8);
	received(&p->a, 0);
}

static void solicited_events(void)
{
	struct pair *p = new_pair(.channel = true);

	expect_ok(ibv_req_notify_cq(p->b.recv_cq, true));
	for (int solicited = false; solicited <= true; solicited++) {
		expect(!readable(p->b.channel->fd));
		post_recv(&p->b, .len = 8);
		post(&p->a, IBV_WR_SEND, .len = 8, .flags = solicited ? IBV_SEND_SOLICITED : 0);
		received(&p->b, 0);
	}
	wait_until(readable(p->b.channel->fd));
}

/* The peer has sent a terminate message. Both ends must come to rest. */
static void expect_terminated(struct pair *p, const char *cause, u64 before)
{
	expect_cm(p->a.id, DISCONNECTED);
	expect_cm(p->b.id, DISCONNECTED);
	expect_eq(state_of(&p->a), IBV_QPS_ERR);
	expect_eq(state_of(&p->b), IBV_QPS_ERR);
	expect_eq(counter(&end_b, cause), before + 1);
	expect_untouched(&p->b);
}

static void invalidation(void)
{
	u64 before = counter(&end_b, "drop_access");
	struct pair *p = new_pair();
	struct ibv_mr *lent = must(ibv_reg_mr(end_b.pd, p->b.mem, 64, ACCESS_ALL));

	post_recv(&p->b, .len = 8);
	post(&p->a, IBV_WR_RDMA_READ, .len = 8, .rkey = lent->rkey);
	sent(&p->a, 0);
	post(&p->a, IBV_WR_SEND_WITH_INV, .rkey = lent->rkey);
	sent(&p->a, 0);
	received(&p->b, 0);

	post(&p->a, IBV_WR_RDMA_READ, .len = 8, .rkey = lent->rkey);
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
	expect_terminated(p, "drop_access", before);
	expect_ok(ibv_dereg_mr(lent));
}

static void bad_remote_memory(void)
{
	static const enum ibv_wr_opcode ops[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	struct ibv_pd *other = must(ibv_alloc_pd(end_b.ctx));

	for_each_row(op, ops) {
		for (int flaw = 0; flaw < 4; flaw++) {
			u64 before = counter(&end_b, "drop_access");
			struct pair *p = new_pair();
			struct ibv_mr *mr = must(ibv_reg_mr(flaw == 1 ? other : end_b.pd, p->b.mem,
					flaw == 2 ? 99 : 100, flaw == 3 ? 0 : ACCESS_ALL));

			note("opcode %d, flaw %d", *op, flaw);
			memset(p->a.mem, 0, 100);
			post(&p->a, *op, .len = 100, .rkey = mr->rkey ^ !flaw);
			expect_send(&p->a, 0, *op == IBV_WR_RDMA_READ ? IBV_WC_REM_ACCESS_ERR :
									IBV_WC_SUCCESS);
			expect_terminated(p, "drop_access", before);
			expect_event(&end_b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
			if (*op == IBV_WR_RDMA_WRITE)
				expect_event(&end_a, IBV_EVENT_QP_FATAL, p->a.qp);
		}
	}
}

/* The peer may find the second before it has answered the first. */
static void bad_read_behind_another(void)
{
	struct pair *p = new_pair(.size = 4 * MIB);

	post(&p->a, IBV_WR_RDMA_READ, .len = 4 * MIB);
	post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = 8, .rkey = p->b.mr->rkey ^ 1);
	expect_eq(next_wc(p->a.send_cq).wr_id, 0);
	expect_send(&p->a, 1, IBV_WC_REM_ACCESS_ERR);
}

/* Each send waits for its receive, and so does the news that the sender has gone. */
static void late_receives(void)
{
	static const u32 lengths[] = { 8, 0, 5000, 1424, 9000, 1 };
	u64 waits = counter(&end_b, "receive_waits");
	struct pair *p = new_pair();

	fill_random(p->a.mem, p->a.setup.size);
	for_each_row(len, lengths) {
		post(&p->a, IBV_WR_SEND, .at = len - lengths, .len = *len);
		sent(&p->a, 0);
	}
	expect(!rdma_disconnect(p->a.id));

	for_each_row(len, lengths) {
		waits++;
		wait_until(counter(&end_b, "receive_waits") == waits);
		expect_quiet(p->b.id);
		post_recv(&p->b, .len = *len + 1);
		expect_eq(received(&p->b, 0).byte_len, *len);
		expect_same(p->b.mem, p->a.mem + (len - lengths), *len);
	}
	expect_cm(p->b.id, DISCONNECTED);
	expect_no_event(&end_b);
}

static void short_receive(void)
{
	u64 small = counter(&end_b, "drop_too_long");
	struct pair *p = new_pair();

	post_recv(&p->b, .len = 7);
	post_recv(&p->b, .id = 1, .len = 8);
	post(&p->a, IBV_WR_SEND, .len = 8);
	expect_recv(&p->b, 0, IBV_WC_LOC_LEN_ERR);
	expect_recv(&p->b, 1, IBV_WC_WR_FLUSH_ERR);
	expect_terminated(p, "drop_too_long", small);
}

/* The failure waits its turn behind a read, and nothing of it is sent. */
static void bad_local_key(void)
{
	struct pair *p = new_pair();

	post(&p->a, IBV_WR_RDMA_READ, .len = 8);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 1, .len = 8, .lkey = p->a.mr->lkey ^ 1);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 2, .len = 8);
	sent(&p->a, 0);
	expect_send(&p->a, 1, IBV_WC_LOC_PROT_ERR);
	expect_send(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_cm(p->b.id, DISCONNECTED);
	expect_untouched(&p->b);
}

static void oversized_request(void)
{
	struct ibv_sge list[] = { { .length = 1U << 31 }, { .length = 1 } };
	struct pair *p = new_pair();

	post(&p->a, IBV_WR_RDMA_WRITE, .sge = list, .sges = ARRAY_SIZE(list));
	expect_send(&p->a, 0, IBV_WC_LOC_LEN_ERR);
	expect_cm(p->b.id, DISCONNECTED);
	expect_untouched(&p->b);
}

static void shared_receive_queue(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 4);
	struct pair *pairs[] = { new_pair(.srq = srq), new_pair(.srq = srq) };
	struct side *b = &pairs[0]->b;

	for (int id = 0; id < 3; id++)
		post_recv(b, .id = id, .len = 8);
	expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT));
	for (int id = 0; id < 2; id++) {
		expect_no_event(&end_b);
		post(&pairs[id]->a, IBV_WR_SEND, .len = 8);
		expect_eq(received(&pairs[id]->b, id).qp_num, pairs[id]->b.qp->qp_num);
	}
	expect_event(&end_b, IBV_EVENT_SRQ_LIMIT_REACHED, srq);

	/* Draining: one last-WQE event, and a flush for what is posted afterwards. */
	expect_ok(set_state(b, IBV_QPS_ERR));
	expect_event(&end_b, IBV_EVENT_QP_LAST_WQE_REACHED, b->qp);
	post(b, IBV_WR_SEND, .id = 7, .len = 8);
	expect_send(b, 7, IBV_WC_WR_FLUSH_ERR);
	expect_empty(b->recv_cq);
	expect_no_event(&end_b);
}

/* What was reported as sent arrives, although the sender has gone. */
static void disconnection(void)
{
	struct pair *p = new_pair(.size = 4 * MIB);

	fill_random(p->a.mem, 4 * MIB);
	post_recv(&p->b, .len = 4 * MIB);
	post_recv(&p->b, .id = 1, .len = 8);
	post(&p->a, IBV_WR_SEND, .len = 4 * MIB);
	sent(&p->a, 0);
	expect_ok(ibv_destroy_qp(p->a.qp));
	expect_cm(p->a.id, DISCONNECTED);

	received(&p->b, 0);
	expect_same(p->b.mem, p->a.mem, 4 * MIB);
	expect_recv(&p->b, 1, IBV_WC_WR_FLUSH_ERR);
	expect_cm(p->b.id, DISCONNECTED);
	expect(!rdma_disconnect(p->b.id));
	post_recv(&p->b, .id = 2, .len = 8);
	expect_recv(&p->b, 2, IBV_WC_WR_FLUSH_ERR);
	expect_quiet(p->b.id);
	expect_no_event(&end_b);
}

static struct rdma_conn_param *with_data(struct rdma_cm_id *id, const u8 *data, u8 length)
{
	struct rdma_conn_param *param = own_qp(id);

	param->private_data = data;
	param->private_data_len = length;
	return param;
}

static void expect_data(struct event event, const u8 *data, size_t length)
{
	expect_eq(event.len, length);
	expect_same(event.data, data, length);
}

static void private_data_and_rejection(void)
{
	u8 data[256];

	fill_random(data, sizeof(data));
	for (int rejects = false; rejects <= true; rejects++) {
		struct link link = new_link();
		struct event event;

		expect(!rdma_connect(link.client, with_data(link.client, data, 255)));
		event = expect_cm(link.listener, CONNECT_REQUEST);
		expect_data(event, data, 255);
		link.server = event.cm.id;
		if (rejects) {
			expect(!rdma_reject(link.server, data + 1, 9));
			expect_data(expect_cm_status(link.client, REJECTED, -ECONNRESET), data + 1,
				    9);
			continue;
		}
		expect(!rdma_accept(link.server, with_data(link.server, data + 1, 255)));
		expect_data(expect_cm(link.client, ESTABLISHED), data + 1, 255);
		expect_eq(expect_cm(link.server, ESTABLISHED).len, 0);
		hang_up(&link);
	}
}

static void peer_address(void)
{
	struct link link = connected_link();

	expect_same(rdma_get_peer_addr(link.server), rdma_get_local_addr(link.client),
		    over_ipv4() ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6));
	expect_eq(port_of(link.server), port_of(link.listener));
	printf("client port %u, server port %u\n", port_of(link.client), port_of(link.server));
}

static void nobody_listens(void)
{
	struct rdma_cm_id *id = new_client(RDMA_PS_TCP, address_of(&end_b, 7999));

	expect(!rdma_connect(id, own_qp(id)));
	expect_cm_status(id, REJECTED, -ECONNREFUSED);
	expect_quiet(id);
}

static void one_port_for_two_connections(void)
{
	for (int i = 0; i < 2; i++) {
		struct link link = { new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1) };

		link.client = new_id(&end_a, RDMA_PS_TCP);
		expect(!set_flag(link.client, RDMA_OPTION_ID_REUSEADDR, true));
		resolve(link.client, address_of(&end_a, 7998),
			address_of(&end_b, port_of(link.listener)));
		request(&link);
		reply(&link);
		confirm(&link);
		expect_eq(ntohs(rdma_get_dst_port(link.server)), 7998);
	}
}

static void backlog_waits(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 1), *ids[4];
	u64 before = counter(&end_b, "cm_drop_backlog");

	for_each_row(id, ids) {
		*id = new_client(RDMA_PS_TCP, address_of(&end_b, port_of(listener)));
		expect(!rdma_connect(*id, own_qp(*id)));
	}
	wait_until(counter(&end_b, "cm_drop_backlog") == before + 3);
	for_each_row(id, ids) {
		struct rdma_cm_id *server = expect_cm(listener, CONNECT_REQUEST).cm.id;

		expect(!rdma_migrate_id(server, new_channel(&end_b)));
		expect(!rdma_accept(server, own_qp(server)));
	}
	for_each_row(id, ids)
		expect_cm(*id, ESTABLISHED);
}

static void refusals(void)
{
	struct link link = new_link();
	struct rdma_conn_param *roots = own_qp(link.client);
	struct ibv_qp_init_attr datagrams = { .qp_type = IBV_QPT_UD };
	struct rdma_cm_id *id = new_id(&end_b, RDMA_PS_UDP);
	struct pair *p = new_pair(.unconnected = true);

	expect_errno(rdma_bind_addr(at(id), address_of(&end_b, 0)), ENODEV);
	datagrams.send_cq = p->a.send_cq;
	datagrams.recv_cq = p->a.recv_cq;
	expect_errno(!ibv_create_qp(end_a.pd, &datagrams), EOPNOTSUPP);
	expect_eq(set_state(&p->a, IBV_QPS_RTS), EINVAL);
	expect_errno(rdma_connect(link.client, &(struct rdma_conn_param){ .qp_num = 5 }), EINVAL);

	enter_netns(&end_a);
	drop_privilege();
	expect(!rdma_create_id(must(rdma_create_event_channel()), &id, &end_a, RDMA_PS_TCP));
	expect(!rdma_resolve_addr(id, NULL, address_of(&end_b, 1), RESOLVE_MS));
	for (int step = 0; step < 2; step++) {
		struct rdma_cm_event *event;

		expect(!rdma_get_cm_event(id->channel, &event));
		expect(!event->status && !rdma_ack_cm_event(event));
		expect(step || !rdma_resolve_route(id, RESOLVE_MS));
	}
	expect_errno(rdma_connect(id, roots), EINVAL);
}

static void tcp_port_is_shared(void)
{
	struct sockaddr *addr = address_of(&end_b, 7997);
	struct rdma_cm_id *id = new_id(&end_b, RDMA_PS_TCP);
	int fd = socket(addr->sa_family, SOCK_STREAM, 0);

	expect(!bind(fd, addr, sizeof(struct sockaddr_in6)) && !listen(fd, 1));
	expect(!rdma_bind_addr(id, addr));
	expect_errno(rdma_listen(id, 1), EADDRINUSE);
	close(fd);
	expect(!rdma_listen(id, 1));
	expect(!rdma_destroy_id(id));

	fd = socket(addr->sa_family, SOCK_STREAM, 0);
	expect(!bind(fd, addr, sizeof(struct sockaddr_in6)));
}

/* Overwrites every ring of the process with noise, while requests come and go. */
static void scribble(void)
{
	char *maps = strdup(read_file("/proc/self/maps"));
	unsigned long start, end;

	for (char *line; (line = strsep(&maps, "\n"));) {
		if (strstr(line, "/uverbs") && sscanf(line, "%lx-%lx", &start, &end) == 2) {
			for (int i = 0; i < 40; i++)
				((u8 *)start)[below(4 * sizeof(struct siw_sqe))] = random64();
		}
	}
}

static void scribbled_rings(void)
{
	static const enum ibv_wr_opcode ops[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						  IBV_WR_RDMA_READ };

	for (int round = 0; round < 12; round++) {
		u64 waits = counter(&end_b, "receive_waits");
		struct pair *p = new_pair(.depth = 4);

		for (int i = 0; i < 4; i++) {
			post_receive(&p->b, (struct request){ .len = 100 });
			scribble();
			try_post(&p->a, ops[(round + i) % 3], .len = 100);
		}
		expect_ok(set_state(&p->a, IBV_QPS_ERR));

		/* A send whose receive has been spoilt would wait for another. */
		wait_until(readable(p->b.id->channel->fd) ||
			   counter(&end_b, "receive_waits") != waits);
		expect_ok(set_state(&p->b, IBV_QPS_ERR));
		expect_cm(p->b.id, DISCONNECTED);
		destroy_pair(p);
	}
	expect_works(new_pair());
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(every_operation),
		CASE(lists),
		CASE(deep_queues_both_ways),
		CASE(fence),
		CASE(responder_speaks_first),
		CASE(solicited_events),
		CASE(invalidation),
		CASE(bad_remote_memory),
		CASE(bad_read_behind_another),
		CASE(late_receives),
		CASE(short_receive),
		CASE(bad_local_key),
		CASE(oversized_request),
		CASE(shared_receive_queue),
		CASE(disconnection),
		CASE(private_data_and_rejection),
		CASE(peer_address),
		CASE(nobody_listens),
		CASE(one_port_for_two_connections),
		CASE(backlog_waits),
		CASE(refusals),
		CASE(tcp_port_is_shared),
		CASE(scribbled_rings),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
