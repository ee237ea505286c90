// SPDX-License-Identifier: GPL-2.0
/* UC, UD and multicast. */
#include <endian.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "lib/pair.h"

#define MULTICAST_QPN	0xffffff

/* Post a request that succeeds for the sender, and wait until @end has counted its loss. */
static void check_dropped(struct end *end, const char *name, struct side *s, struct request r)
{
	u64 before = counter(end, name);

	note("%s", name);
	expect_ok(post_request(s, r));
	sent(s, 0);
	wait_until(counter(end, name) > before);
}

#define expect_dropped(end, name, s, opcode, ...) \
	check_dropped(end, name, s, (struct request){ .op = opcode, __VA_ARGS__ })

static void uc_sizes(void)
{
	static const u32 lens[] = { 0, 1, MTU, MTU + 1, 33333 };
	static const int ops[] = { IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM };
	struct pair *p = new_pair(.type = IBV_QPT_UC, .size = 36 * KIB, .psn = 0xfffff0);
	struct ibv_wc wc;

	for_each_row(op, ops) {
		for_each_row(len, lens) {
			note("opcode %d, %u bytes", *op, *len);
			poison(&p->b);
			fill_random(p->a.mem, *len + 1);
			post_recv(&p->b, .at = 7, .len = *len);
			post(&p->a, *op, .at = 1, .to = 7, .len = *len, .imm = ~*len);
			sent(&p->a, 0);
			wc = received(&p->b, 0);
			expect_eq(wc.byte_len, *len);
			expect_eq(be32toh(wc.imm_data), ~*len);
			expect_same(p->b.mem + 7, p->a.mem + 1, *len);
			expect_only_touched(&p->b, 7, *len);
		}
	}

	note("a plain write, which the send behind it shows to have arrived");
	fill_random(p->a.mem, 3000);
	post_recv(&p->b, .id = 1);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 3000);
	post(&p->a, IBV_WR_SEND, .id = 1);
	received(&p->b, 1);
	expect_same(p->b.mem, p->a.mem, 3000);
}

static void uc_drops(void)
{
	struct pair *p = new_pair(.type = IBV_QPT_UC);

	fill_random(p->a.mem, 8);
	expect_dropped(&end_b, "drop_no_receive", &p->a, IBV_WR_SEND, .len = 8);
	expect_dropped(&end_b, "drop_access", &p->a, IBV_WR_RDMA_WRITE, .len = 8,
		       .rkey = p->b.mr->rkey ^ 1);
	expect_dropped(&end_b, "drop_access", &p->a, IBV_WR_RDMA_WRITE, .len = 8,
		       .to = p->b.setup.size - 7);
	expect_untouched(&p->b);
	expect_works(p);
}

static void ud_sizes(void)
{
	static const u32 lens[] = { 0, 1, 3, MTU - 1, MTU };
	struct pair *p = new_pair(.type = IBV_QPT_UD);
	u8 *mem = p->b.mem;
	/* The header has a piece to itself, as in many programs. */
	struct ibv_sge sge[] = {
		{ (uintptr_t)mem + 1, GRH, p->b.mr->lkey },
		{ (uintptr_t)mem + 1 + GRH, MTU, p->b.mr->lkey },
	};
	struct ibv_wc wc;

	for_each_row(len, lens) {
		note("%u bytes", *len);
		fill_random(p->a.mem, *len);
		post_recv(&p->b, .sge = sge, .sges = 2);
		post(&p->a, IBV_WR_SEND_WITH_IMM, .len = *len, .imm = ~*len,
		     .flags = *len < 4 ? IBV_SEND_INLINE : 0);
		sent(&p->a, 0);
		wc = received(&p->b, 0);
		expect_eq(wc.byte_len, GRH + *len);
		expect_eq(wc.src_qp, p->a.qp->qp_num);
		expect_eq(wc.wc_flags & 3, IBV_WC_GRH | IBV_WC_WITH_IMM);
		expect_eq(be32toh(wc.imm_data), ~*len);
		expect_same(mem + 1 + GRH, p->a.mem, *len);
		expect_only_touched(&p->b, 1, GRH + *len);
	}
}

static void ud_header_and_reply(void)
{
	const u32 udp_len = 8 + 12 + 8 + 100 + 4;	/* UDP, BTH, DETH, data, ICRC */
	struct ibv_ah_attr path = path_to(&end_a, end_b.gid);
	struct pair *p = new_pair(.type = IBV_QPT_UD);
	struct iphdr *v4 = (void *)p->b.mem + 20;
	struct ip6_hdr *v6 = (void *)p->b.mem;
	struct ibv_wc wc;

	path.grh.hop_limit = 1;		/* which the route overrides */
	path.grh.traffic_class = 0x28;
	path.grh.flow_label = 0x12345;
	fill_random(p->a.mem, 100);
	post_recv(&p->b, .len = GRH + 100);
	post(&p->a, IBV_WR_SEND, .len = 100, .ah = must(ibv_create_ah(end_a.pd, &path)));
	wc = received(&p->b, 0);
	if (over_ipv4()) {
		expect(v4->version == 4 && v4->ihl == 5 && v4->protocol == IPPROTO_UDP);
		/* Thor makes every packet ECN-capable while its congestion control is on. */
		if (strncmp(ibv_get_device_name(end_a.ctx->device), "bnxt_re", 7))
			expect_eq(v4->tos, 0x28);
		else	/* bnxt_re does so from Linux 7.3 on. */
			expect(v4->tos == 0x29 || (v4->tos == 0x28 && !on_keel()));
		expect_eq(v4->ttl, 64);
		expect_eq(be16toh(v4->tot_len), sizeof(*v4) + udp_len);
		expect_same(&v4->saddr, end_a.gid.raw + 12, 4);
		expect_same(&v4->daddr, end_b.gid.raw + 12, 4);
	} else {
		expect(be32toh(v6->ip6_flow) == 0x62812345 || !on_keel());
		expect_eq(v6->ip6_nxt, IPPROTO_UDP);
		expect_eq(v6->ip6_hlim, 64);
		expect_eq(be16toh(v6->ip6_plen), udp_len);
		expect_same(&v6->ip6_src, &end_a.gid, 16);
		expect_same(&v6->ip6_dst, &end_b.gid, 16);
	}

	post_recv(&p->a, .at = 200, .len = GRH + 100);
	post(&p->b, IBV_WR_SEND, .at = GRH, .len = 100, .qpn = wc.src_qp,
	     .ah = must(ibv_create_ah_from_wc(end_b.pd, &wc, (void *)p->b.mem, 1)));
	expect_eq(received(&p->a, 0).src_qp, p->b.qp->qp_num);
	expect_same(p->a.mem + 200 + GRH, p->a.mem, 100);
}

static void ud_drops(void)
{
	struct pair *p = new_pair(.type = IBV_QPT_UD);

	expect_dropped(&end_b, "drop_no_receive", &p->a, IBV_WR_SEND, .len = 8);
	post_recv(&p->b, .len = 2 * MTU);
	expect_dropped(&end_b, "drop_bad_qkey", &p->a, IBV_WR_SEND, .len = 8, .qkey = QKEY + 1);
	expect_dropped(&end_b, "drop_no_qp", &p->a, IBV_WR_SEND, .len = 8, .qpn = 0xfffff0);
	expect_empty(p->b.recv_cq);
	expect_untouched(&p->b);

	note("a Q_Key with the top bit set stands for the QP's own");
	post(&p->a, IBV_WR_SEND, .len = 5, .qkey = BIT(31));
	expect_eq(received(&p->b, 0).byte_len, GRH + 5);
}

static void short_receive(enum ibv_qp_type type, u32 len, u32 room)
{
	struct pair *p = new_pair(.type = type);

	note("%u bytes into %u", len, room);
	fill_random(p->a.mem, len);
	post_recv(&p->b, .id = 1, .len = room);
	post(&p->a, IBV_WR_SEND, .len = len);
	sent(&p->a, 0);
	expect_recv(&p->b, 1, IBV_WC_LOC_LEN_ERR);
	expect_only_touched(&p->b, 0, room);
	expect_works(p);
}

static void uc_short_receive(void)
{
	short_receive(IBV_QPT_UC, 100, 99);
	short_receive(IBV_QPT_UC, 3 * MTU, MTU + 1);
}

static void ud_short_receive(void)
{
	short_receive(IBV_QPT_UD, 100, GRH + 99);
	short_receive(IBV_QPT_UD, 0, GRH - 1);
}

/* A bad request stops only the send queue, and the program can start it again. */
static void expect_send_queue_error(struct pair *p, struct request bad, enum ibv_wc_status status)
{
	expect_ok(post_request(&p->a, bad));
	post(&p->a, IBV_WR_SEND, .id = 2, .len = 8);
	expect_send(&p->a, 0, status);
	expect_send(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(state_of(&p->a), IBV_QPS_SQE);

	post_recv(&p->a, .len = GRH + 8);
	post(&p->b, IBV_WR_SEND, .len = 8);
	sent(&p->b, 0);
	received(&p->a, 0);
	expect_ok(set_state(&p->a, IBV_QPS_RTS));
	expect_works(p);
}

static void send_errors(enum ibv_qp_type type, enum ibv_wr_opcode unsupported)
{
	struct pair *p = new_pair(.type = type);
	struct request r = { .op = IBV_WR_SEND, .len = 8, .lkey = p->a.mr->lkey ^ 1 };

	expect_send_queue_error(p, r, IBV_WC_LOC_PROT_ERR);
	r = (struct request){ .op = unsupported, .len = 8 };
	expect_send_queue_error(p, r, IBV_WC_LOC_QP_OP_ERR);
}

static void uc_send_errors(void)
{
	send_errors(IBV_QPT_UC, IBV_WR_RDMA_READ);
}

static void ud_send_errors(void)
{
	send_errors(IBV_QPT_UD, IBV_WR_RDMA_WRITE);
}

static void ud_longer_than_mtu(void)
{
	struct ibv_port_attr port;
	struct request r = { .op = IBV_WR_SEND };

	expect_ok(ibv_query_port(end_a.ctx, 1, &port));
	r.len = (128 << port.active_mtu) + 1;
	expect_send_queue_error(new_pair(.type = IBV_QPT_UD), r, IBV_WC_LOC_LEN_ERR);
}

static void ud_foreign_address_handle(void)
{
	struct ibv_ah_attr path = path_to(&end_a, end_b.gid);
	struct ibv_ah *ah = must(ibv_create_ah(must(ibv_alloc_pd(end_a.ctx)), &path));

	expect_send_queue_error(new_pair(.type = IBV_QPT_UD),
				(struct request){ .op = IBV_WR_SEND, .ah = ah },
				IBV_WC_LOC_QP_OP_ERR);
}

#define MEMBERS	3

/* Send to the group: each of the first @attached members gets one copy, and the rest none. */
static void expect_copies(struct side *s, struct ibv_ah *ah, struct side *members, int attached)
{
	note("%d attached", attached);
	fill_random(s->mem, 200);
	post(s, IBV_WR_SEND, .len = 200, .ah = ah, .qpn = MULTICAST_QPN);
	for (struct side *m = members; m < members + attached; m++) {
		expect_eq(received(m, 0).src_qp, s->qp->qp_num);
		expect_same(m->mem + GRH, s->mem, 200);
	}
	/* Whatever else was on its way would arrive before this. */
	for (struct side *m = members; m < members + MEMBERS; m++) {
		post(s, IBV_WR_SEND, .qpn = m->qp->qp_num, .ah = m->end == s->end ? m->ah : NULL);
		expect_eq(received(m, 0).byte_len, GRH);
	}
}

static void ud_multicast(void)
{
	union ibv_gid group = parse_gid(over_ipv4() ? "239.1.2.3" : "ff0e::1:2:3");
	struct ibv_ah_attr path = path_to(&end_a, group);
	struct ibv_ah *ah = must(ibv_create_ah(end_a.pd, &path));
	struct pair *p = new_pair(.type = IBV_QPT_UD);
	struct side members[MEMBERS];

	/* The first member is on the sender's device, which must loop a copy back. */
	for_each_row(m, members) {
		create_side(m, m == members ? &end_a : &end_b, &p->a, p->a.setup);
		bring_up(m, IBV_QPS_RTS);
		for (int i = 0; i < 2 * (MEMBERS + 1); i++)
			post_recv(m, .len = MTU);
		expect_ok(ibv_attach_mcast(m->qp, &group, 0));
	}
	expect_ok(ibv_attach_mcast(members[1].qp, &group, 0));
	expect_eq(ibv_destroy_qp(members[1].qp), EBUSY);

	for (int attached = MEMBERS; attached; attached--) {
		expect_copies(&p->a, ah, members, attached);
		expect_ok(ibv_detach_mcast(members[attached - 1].qp, &group, 0));
	}
	expect_copies(&p->a, ah, members, 0);

	expect_eq(ibv_detach_mcast(members[1].qp, &group, 0), EINVAL);
	expect_eq(ibv_attach_mcast(members[1].qp, &end_a.gid, 0), EINVAL);
	expect_eq(ibv_attach_mcast(new_pair()->a.qp, &group, 0), EINVAL);
	expect_ok(ibv_destroy_qp(members[1].qp));

	/* This one is left for the kernel to detach at exit. */
	expect_ok(ibv_attach_mcast(members[2].qp, &group, 0));
}

/* A QP cannot say on which VLAN its group is, so the host must report it on all of them. */
static void ud_group_on_every_vlan(void)
{
	union ibv_gid group = parse_gid("239.1.2.4");
	const char *line;
	int joined = 0;

	expect_ok(ibv_attach_mcast(new_pair(.type = IBV_QPT_UD)->a.qp, &group, 0));
	for (line = read_file("/proc/self/net/igmp"); (line = strstr(line, "040201EF")); line++)
		joined++;
	expect_eq(joined, atoi(must(getenv("VLANS"))) + 1);
}

static const struct test_case cases[] = {
	CASE(uc_sizes),
	CASE(uc_drops, "rxe counts no drops"),
	CASE(uc_short_receive, "rxe fails the QP"),
	CASE(uc_send_errors, "rxe has no SQE state"),
	CASE(ud_sizes),
	CASE(ud_header_and_reply),
	CASE(ud_drops, "rxe counts no drops"),
	CASE(ud_short_receive, "rxe fails the QP"),
	CASE(ud_send_errors, "rxe has no SQE state"),
	CASE(ud_longer_than_mtu, "rxe reports success"),
	CASE(ud_group_on_every_vlan, "rxe joins only on its own interface"),
	CASE(ud_foreign_address_handle, "rxe has no SQE state"),
	CASE(ud_multicast, "rxe does not join the IP group"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
