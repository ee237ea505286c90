// SPDX-License-Identifier: GPL-2.0
/*
 * What a peer sees of a QP: bits of its headers, its answer to congestion marks, and whether
 * it says enough for the peer's requests to end as they should. End b sends, and end a watches.
 */
#include <infiniband/opcode.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>

#include "lib/bytes.h"
#include "lib/frame.h"
#include "lib/pair.h"

#define ROCE_PORT	4791
#define UDP_LEN		8
#define ICRC_LEN	4
#define BTH_MIGREQ	0x40
#define OPCODE_CNP	0x81
#define CNP_RESERVED	16
#define ECN_BITS	3
#define ECN_CE		3
#define ECT_CLASS	106	/* DSCP 26, and ECT(0) */

#define for_each_transport(type) \
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++)

struct seen {
	u8 traffic_class, priority;
	u32 flow_label;
	u16 source_port;
	u8 bth[2 * KIB];	/* and all that follows it */
	size_t len;
};

/* It is below any VLAN, where the tag can still be seen. */
static int open_raw_tap(void)
{
	const struct sockaddr_ll name = { AF_PACKET, htons(ETH_P_ALL), if_nametoindex("va") };
	int fd = socket(AF_PACKET, SOCK_DGRAM, 0), on = 1;

	expect(name.sll_ifindex);
	expect_ok(setsockopt(fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)));
	expect_ok(setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof(on)));
	expect_ok(bind(fd, (void *)&name, sizeof(name)));
	return fd;
}

/* Returns false if there is no packet yet, or if the next is not RoCE. */
static bool take_packet(int tap, struct seen *seen)
{
	u64 control[16];
	u8 ip[2 * KIB], *udp = ip + (over_ipv4() ? 20 : 40);
	struct iovec data = { ip, sizeof(ip) };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	ssize_t len = recvmsg(tap, &message, MSG_DONTWAIT);
	struct tpacket_auxdata *aux;

	if (len < udp - ip + UDP_LEN + BTH_LEN || ip[0] >> 4 != (over_ipv4() ? 4 : 6) ||
	    ip[over_ipv4() ? 9 : 6] != IPPROTO_UDP || get_be(udp + 2, 2) != ROCE_PORT)
		return false;
	aux = (void *)CMSG_DATA(CMSG_FIRSTHDR(&message));
	seen->priority = aux->tp_vlan_tci >> 13;
	seen->traffic_class = over_ipv4() ? ip[1] : get_be(ip, 2) >> 4;
	seen->flow_label = over_ipv4() ? 0 : get_be(ip, 4) & 0xfffff;
	seen->source_port = get_be(udp, 2);
	seen->len = ip + len - udp - UDP_LEN;
	memcpy(seen->bth, udp + UDP_LEN, seen->len);
	return true;
}

static struct seen next_packet(int tap, u8 opcode)
{
	struct seen seen;

	wait_until(take_packet(tap, &seen) && seen.bth[0] == opcode);
	return seen;
}

struct path {
	u32 flow_label;
	u8 traffic_class, sl;
};

/* Side b's path is as given, and side a's is plain. */
static struct pair *pair_with_path(enum ibv_qp_type type, struct path path)
{
	struct pair *p = new_pair(.type = type, .unconnected = true);
	struct ibv_qp_attr attr;
	int mask;

	note("type %d, label %#x, class %d, level %d", type, path.flow_label, path.traffic_class,
	     path.sl);
	bring_up(&p->a, IBV_QPS_RTS);
	bring_up(&p->b, IBV_QPS_INIT);
	mask = step_attr(&p->b, IBV_QPS_RTR, &attr);
	attr.ah_attr.grh.flow_label = path.flow_label;
	attr.ah_attr.grh.traffic_class = path.traffic_class;
	attr.ah_attr.sl = path.sl;
	expect_ok(ibv_modify_qp(p->b.qp, &attr, mask));
	if (type == IBV_QPT_UD) {
		expect_ok(ibv_destroy_ah(p->b.ah));
		p->b.ah = must(ibv_create_ah(end_b.pd, &attr.ah_attr));
	}
	bring_up(&p->b, IBV_QPS_RTS);
	return p;
}

enum { REQUEST, READ_RESPONSE, ACK, PACKET_KINDS };

/* Make side b send each kind of packet that its transport has. Returns how many that is. */
static int sample_packets(struct pair *p, struct seen seen[PACKET_KINDS])
{
	static const u8 sends[] = {
		[IBV_QPT_RC] = IBV_OPCODE_RC_SEND_ONLY,
		[IBV_QPT_UC] = IBV_OPCODE_UC_SEND_ONLY,
		[IBV_QPT_UD] = IBV_OPCODE_UD_SEND_ONLY,
	};
	bool reliable = p->b.qp->qp_type == IBV_QPT_RC;
	int tap = open_raw_tap();

	post_recv(&p->a, .len = GRH + 64);
	post(&p->b, IBV_WR_SEND, .len = 64);
	received(&p->a, 0);
	seen[REQUEST] = next_packet(tap, sends[p->b.qp->qp_type]);
	if (reliable) {
		post(&p->a, IBV_WR_RDMA_READ, .len = 64);
		seen[READ_RESPONSE] = next_packet(tap, IBV_OPCODE_RC_RDMA_READ_RESPONSE_ONLY);
		post(&p->a, IBV_WR_RDMA_WRITE, .len = 64);
		seen[ACK] = next_packet(tap, IBV_OPCODE_RC_ACKNOWLEDGE);
	}
	close(tap);
	return reliable ? PACKET_KINDS : 1;
}

/* A connected QP with no alternate path is in the state MIGRATED, which this bit reports. */
static void migreq(void)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct seen seen[PACKET_KINDS];
		int count = sample_packets(pair_with_path(type, (struct path){}), seen);

		for (int i = 0; i < count; i++)
			expect_eq(seen[i].bth[1] & BTH_MIGREQ, BTH_MIGREQ);
	}
}

static void port_of_label(void)
{
	static const u32 labels[] = { 1, 0x4000, 0x12345, 0xfffff };

	for_each_transport(type) {
		for_each_row(label, labels) {
			struct pair *p = pair_with_path(type, (struct path){ *label });
			struct seen seen[PACKET_KINDS];

			for (int i = sample_packets(p, seen) - 1; i >= 0; i--) {
				expect_eq(seen[i].source_port, ibv_flow_label_to_udp_sport(*label));
				expect_eq(seen[i].flow_label, over_ipv4() ? 0 : *label);
			}
		}
	}
}

/* The in-tree drivers fold the product of the QP numbers into a label, so both ends agree. */
static void port_without_label(void)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct pair *p = pair_with_path(type, (struct path){});
		u64 label = (u64)p->a.qp->qp_num * p->b.qp->qp_num;
		struct seen seen[PACKET_KINDS];

		label ^= label >> 20;
		label = (label ^ label >> 40) & 0xfffff;
		for (int i = sample_packets(p, seen) - 1; i >= 0; i--)
			expect_eq(seen[i].source_port, ibv_flow_label_to_udp_sport(label));
	}
}

static void vlan_priority(void)
{
	for_each_transport(type) {
		for (int sl = 0; sl < 8; sl++) {
			struct pair *p = pair_with_path(type, (struct path){ .sl = sl });
			struct seen seen[PACKET_KINDS];

			for (int i = sample_packets(p, seen) - 1; i >= 0; i--)
				expect_eq(seen[i].priority, sl);
		}
	}
}

/* UC and UD have no way to slow down, so they must not ask a queue to mark in place of dropping. */
static void ect(void)
{
	static const u8 classes[] = { 0, ECT_CLASS & ~ECN_BITS, ECT_CLASS };

	for_each_transport(type) {
		for_each_row(class, classes) {
			const struct path path = { .traffic_class = *class };
			struct seen seen[PACKET_KINDS];

			sample_packets(pair_with_path(type, path), seen);
			if (type != IBV_QPT_RC) {
				expect_eq(seen[REQUEST].traffic_class, *class & ~ECN_BITS);
				continue;
			}
			expect_eq(seen[REQUEST].traffic_class, *class);
			expect_eq(seen[READ_RESPONSE].traffic_class, *class);
			expect_eq(seen[ACK].traffic_class & ~ECN_BITS, *class & ~ECN_BITS);
		}
	}
}

static void send_with_class(struct pair *p, u32 psn, u8 traffic_class)
{
	struct frame f = {
		IBV_OPCODE_RC_SEND_ONLY, .pkey = 0xffff, .qpn = p->b.qp->qp_num, .psn = psn,
		.traffic_class = traffic_class,
	};

	put_random(&f, 16);
	post_recv(&p->b, .len = 16);
	send_frame(&f);
	received(&p->b, 0);
	expect_same(p->b.mem, f.body, 16);
}

static void mark_is_answered(void)
{
	u64 marks = counter(&end_b, "np_ecn_marked_roce_packets");
	u64 handled = counter(&end_a, "rp_cnp_handled");
	u64 cnps = counter(&end_b, "np_cnp_sent");
	static const u8 reserved[CNP_RESERVED];
	struct pair *p = new_pair();
	int tap = open_raw_tap();
	struct seen cnp;

	send_with_class(p, 0, ECT_CLASS);
	send_with_class(p, 1, ECT_CLASS | ECN_CE);
	cnp = next_packet(tap, OPCODE_CNP);
	expect_eq(cnp.len, BTH_LEN + CNP_RESERVED + ICRC_LEN);
	expect_eq(get_be(cnp.bth + 2, 2), 0xffff);
	expect_eq(get_be(cnp.bth + 5, 3), p->a.qp->qp_num);
	expect_same(cnp.bth + BTH_LEN, reserved, CNP_RESERVED);
	wait_until(counter(&end_a, "rp_cnp_handled") == handled + 1);
	wait_until(counter(&end_b, "np_cnp_sent") == cnps + 1);
	wait_until(counter(&end_b, "np_ecn_marked_roce_packets") == marks + 1);
}

/* This one is built by hand, as a card would send it. Its PSN means nothing. */
static void cnp_is_taken(void)
{
	struct pair *p = pair_with_path(IBV_QPT_RC, (struct path){ .traffic_class = ECT_CLASS });
	struct frame f = {
		OPCODE_CNP, .pkey = 0xffff, .qpn = p->b.qp->qp_num, .no_ack = true,
		.len = CNP_RESERVED,
	};
	u64 refused = counter(&end_b, "drop_bad_opcode");
	u64 handled = counter(&end_b, "rp_cnp_handled");

	expect_works(p);
	send_frame(&f);
	wait_until(counter(&end_b, "rp_cnp_handled") == handled + 1);
	expect_eq(counter(&end_b, "drop_bad_opcode"), refused);
	expect_works(p);
}

static bool drained_or_failed(struct side *s)
{
	struct ibv_qp_attr attr = query_qp(s);

	return attr.qp_state != IBV_QPS_SQD || !attr.sq_draining;
}

/* The target goes as soon as it has the data, so an ACK that was put off would never come. */
static void write_unsignalled(u32 count)
{
	struct pair *p = new_pair(.depth = 128, .timeout = 16);
	size_t len = 64 * count;

	note("%u writes", count);
	fill_random(p->a.mem, len);
	for (size_t at = 0; at < len; at += 64)
		post(&p->a, IBV_WR_RDMA_WRITE, .at = at, .to = at, .len = 64, .unsignalled = true);
	wait_until(has_landed(p, len));
	expect_ok(ibv_destroy_qp(p->b.qp));

	/* Nothing else shows when a request that is not signalled has ended. */
	expect_ok(set_state(&p->a, IBV_QPS_SQD));
	wait_until(drained_or_failed(&p->a));
	expect_empty(p->a.send_cq);
	expect_eq(state_of(&p->a), IBV_QPS_SQD);
}

static void unsignalled(void)
{
	static const u32 counts[] = { 1, 2, 17, 63, 99, 100, 127 };

	for_each_row(count, counts)
		write_unsignalled(*count);
}

/*
 * Every answer is lost until the responders have failed. They must then repeat their NAKs to
 * the requesters' retries, and the good request before each bad one must still succeed.
 * The caller has made the empty chain "in" at end a.
 */
static void lost_nak(void)
{
	struct {
		struct request request;
		enum ibv_wc_status status;
		struct pair *p;
	} rows[] = {
		{ { IBV_WR_RDMA_WRITE, .to = MIB, .len = 64 }, IBV_WC_REM_ACCESS_ERR },
		{ { IBV_WR_RDMA_WRITE, .to = MIB, .len = 3 * MTU }, IBV_WC_REM_ACCESS_ERR },
		{ { IBV_WR_RDMA_READ, .to = MIB, .len = 64 }, IBV_WC_REM_ACCESS_ERR },
		{ { IBV_WR_SEND, .len = 128 }, IBV_WC_REM_INV_REQ_ERR },
		{ { IBV_WR_ATOMIC_FETCH_AND_ADD, .to = MIB, .len = 8 }, IBV_WC_REM_ACCESS_ERR },
	};

	for_each_row(row, rows) {
		row->p = new_pair(.timeout = 19);
		post_recv(&row->p->b, .len = 64);
	}
	expect_ok(system("nft add rule inet keel in udp dport 4791 counter drop"));
	for_each_row(row, rows) {
		post(&row->p->a, IBV_WR_RDMA_WRITE, .id = 1, .len = 64);
		expect_ok(post_request(&row->p->a, row->request));
	}
	for_each_row(row, rows)
		wait_until(state_of(&row->p->b) == IBV_QPS_ERR);
	expect_ok(system("nft list table inet keel | grep -q 'counter packets [1-9]'"));
	for_each_row(row, rows)
		expect_empty(row->p->a.send_cq);
	expect_ok(system("nft delete table inet keel"));
	for_each_row(row, rows) {
		note("row %td", row - rows);
		sent(&row->p->a, 1);
		expect_send(&row->p->a, 0, row->status);
	}
}

/* The failed responder will not send the read's data again, but the write's error still tells. */
static void lost_read_data(void)
{
	struct pair *p = new_pair(.timeout = 19);

	expect_ok(system("nft add rule inet keel in udp dport 4791 drop"));
	post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = 64);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 2, .to = MIB, .len = 64);
	wait_until(state_of(&p->b) == IBV_QPS_ERR);
	expect_ok(system("nft delete table inet keel"));
	expect_send(&p->a, 1, IBV_WC_WR_FLUSH_ERR);
	expect_send(&p->a, 2, IBV_WC_REM_ACCESS_ERR);
}

/* Once the window has grown, the responder is still sending when the bad request comes. */
static void error_behind_long_read(void)
{
	struct pair *p = new_pair(.size = 300 * MTU, .reads = 1);

	for (int round = 0; round < 20; round++) {
		post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = 300 * MTU);
		sent(&p->a, 1);
	}
	fill_random(p->b.mem, 300 * MTU);
	post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = 300 * MTU);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 2, .to = MIB, .len = 64);
	sent(&p->a, 1);
	expect_send(&p->a, 2, IBV_WC_REM_ACCESS_ERR);
	expect_same(p->a.mem, p->b.mem, 300 * MTU);
}

static void class_is_no_mark(void)
{
	const struct path path = { .traffic_class = ECT_CLASS | ECN_CE };
	struct seen seen[PACKET_KINDS];
	int count = sample_packets(pair_with_path(IBV_QPT_RC, path), seen);

	for (int kind = 0; kind < count; kind++)
		expect_eq(seen[kind].traffic_class, ECT_CLASS);
}

static const struct test_case cases[] = {
	CASE(migreq),
	CASE(port_of_label),
	CASE(port_without_label),
	CASE(vlan_priority),
	CASE(ect),
	CASE(mark_is_answered),
	CASE(cnp_is_taken),
	CASE(unsignalled),
	CASE(lost_nak),
	CASE(lost_read_data),
	CASE(error_behind_long_read),
	CASE(class_is_no_mark),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
