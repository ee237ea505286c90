// SPDX-License-Identifier: GPL-2.0
/* A function's port: its link, its addresses, and which frames it takes. */
#include "board/inet.h"
#include "connectx.h"

enum { REGISTER_MTU = 0x5003, REGISTER_SPEED, REGISTER_STATUS = 0x5006 };
enum { REGISTER_COUNTERS = 0x5008, INFINIBAND_COUNTERS = 0x20 };
enum { PORT_UP = 1, PORT_DOWN };
enum { LINK_DOWN = 1, LINK_ACTIVE = 4 };
enum { ETHERNET, RDMA };

#define PORT_MAX_MTU	10000
#define SPEED_100G	BIT(20)
#define EVENT_PORT_AT	8
#define ROCE_V1		0
#define ROCE_V2		2
#define L3_IPV6		1

/* The ports are 52:54:00:00:01:01 and :02. */
static u64 permanent_mac(const struct function *fn)
{
	return 0x525400000101 + fn->index;
}

bool link_is_up(const struct function *fn)
{
	return fn->fw.port_up && !fn->unplugged;
}

static void change_link(struct function *fn, bool *flag, bool value)
{
	bool was_up = link_is_up(fn);

	*flag = value;
	fn->times_downed += was_up && !link_is_up(fn);
	if (link_is_up(fn) != was_up)
		event_raise(fn, EVENT_PORT, was_up ? LINK_DOWN : LINK_ACTIVE, EVENT_PORT_AT,
			    1 << 28);
}

void port_plug(struct function *fn, bool plugged)
{
	change_link(fn, &fn->unplugged, !plugged);
}

static bool is_own_mac(const struct function *fn, const u8 *mac)
{
	for (unsigned int i = 0; i < fn->fw.mac_count; i++)
		if (!memcmp(fn->fw.macs[i], mac, ETH_ALEN))
			return true;
	return load_be(mac, ETH_ALEN) == permanent_mac(fn);
}

static void count(struct traffic *traffic, size_t length)
{
	traffic->packets++;
	traffic->octets += length;
}

static bool passes(const struct function *fn, size_t length)
{
	return link_is_up(fn) && length + ETH_FCS_LEN <= fn->fw.port_mtu;
}

void port_send_ethernet(struct wire_port *wire, const u8 *frame, size_t length)
{
	struct function *fn = container_of(wire, struct function, wire);

	if (passes(fn, length)) {
		count(&fn->sent[ETHERNET], length);
		wire_send(wire, frame, length);
	}
}

/* Only the MAC decides what stays in the port. No switch sends a frame back where it came from. */
void port_send_roce(struct roce_qp *qp, const u8 *frame, size_t length)
{
	struct function *fn = container_of(qp->port, struct function, roce);
	struct function *egress = lag_egress(container_of(qp, struct qp, roce));
	bool loops = is_multicast(frame) ? !fn->fw.no_multicast_loop :
					   !fn->fw.no_unicast_loop && is_own_mac(fn, frame);

	if (!fn->fw.roce || !egress->fw.roce || !passes(egress, length))
		return;
	count(&egress->sent[RDMA], length);
	fn->last_mac = load_be(frame, ETH_ALEN);
	if (loops) {
		fn->looped++;
		wire_loop_back(&fn->wire, frame, length);
	}
	if (!loops || is_multicast(frame))
		wire_send(&egress->wire, frame, length);
}

/* As a congested switch does. The ICRC leaves these bits out. */
static const u8 *with_mark(const u8 *frame, size_t length)
{
	static u8 copy[FRAME_MAX];
	struct layers at = {};

	if (!inet_parse(frame, length, &at) || at.protocol != IPPROTO_UDP)
		return frame;
	memcpy(copy, frame, length);
	copy[at.network + 1] |= at.ipv6 ? IPTOS_ECN_CE << 4 : IPTOS_ECN_CE;
	inet_checksum(copy, length, false);
	return copy;
}

static void receive(struct wire_port *wire, const u8 *frame, size_t length)
{
	struct function *fn = container_of(wire, struct function, wire);
	struct function *receiver = lag_receiver(fn);
	bool addressed = is_multicast(frame) || is_own_mac(fn, frame);

	if (!passes(fn, length))
		return;
	/* The hub brings one port of a bond what the other has sent. A switch would not. */
	if (lag_is_active(fn) && is_own_mac(fn, frame + ETH_ALEN))
		return;
	if (fn->congested)
		frame = with_mark(frame, length);
	if ((addressed || is_own_mac(receiver, frame)) && receiver->fw.roce &&
	    roce_input(&receiver->roce, frame, length)) {
		count(&fn->received[RDMA], length);
	} else if (addressed || fn->fw.promiscuous) {
		count(&fn->received[ETHERNET], length);
		ethernet_input(fn, frame, length);
	} else {
		fn->foreign++;
	}
}

/* What stays inside the card reaches the function that sent it, whichever port a bond prefers. */
static void receive_own(struct wire_port *wire, const u8 *frame, size_t length)
{
	struct function *fn = container_of(wire, struct function, wire);

	if (fn->fw.roce && roce_input(&fn->roce, frame, length))
		count(&fn->received[RDMA], length);
}

void port_init(struct function *fn)
{
	fn->roce.ops = &connectx_roce_ops;
	fn->wire.receive = receive;
	fn->wire.receive_own = receive_own;
	wire_attach(&fn->wire);
}

/* The emulated link has no other faults. A counter stops at its largest value. */
static void report_link_counters(const struct function *fn, u8 *set)
{
	u64 errors = fn->roce.drops[ROCE_DROP_MALFORMED] + fn->roce.drops[ROCE_DROP_ICRC];

	SET(ib_port_cntrs_grp_data_layout, set, link_downed_counter, MIN(fn->times_downed, 0xff));
	SET(ib_port_cntrs_grp_data_layout, set, port_rcv_errors, MIN(errors, 0xffff));
}

/* Any other register takes what is written and reads as zeros. */
void access_register(struct command *cmd)
{
	const u8 *in = AT(access_register_in, cmd->in, register_data);
	u8 *out = AT(access_register_out, cmd->out, register_data);
	u32 id = GET(access_register_in, cmd->in, register_id);
	bool writes = !GET(access_register_in, cmd->in, op_mod);
	struct function *fn = cmd->fn;

	if (id == REGISTER_MTU) {
		if (writes && expect(cmd, GET(pmtu_reg, in, admin_mtu) <= PORT_MAX_MTU))
			fn->fw.port_mtu = GET(pmtu_reg, in, admin_mtu);
		SET(pmtu_reg, out, max_mtu, PORT_MAX_MTU);
		SET(pmtu_reg, out, admin_mtu, fn->fw.port_mtu);
		SET(pmtu_reg, out, oper_mtu, fn->fw.port_mtu);
	} else if (id == REGISTER_SPEED) {
		expect(cmd, GET(ptys_reg, in, local_port) == 1);
		SET(ptys_reg, out, eth_proto_capability, SPEED_100G);
		SET(ptys_reg, out, eth_proto_admin, SPEED_100G);
		SET(ptys_reg, out, eth_proto_oper, link_is_up(fn) ? SPEED_100G : 0);
	} else if (id == REGISTER_STATUS) {
		if (writes)
			change_link(fn, &fn->fw.port_up,
				    GET(paos_reg, in, admin_status) == PORT_UP);
		SET(paos_reg, out, admin_status, fn->fw.port_up ? PORT_UP : PORT_DOWN);
		SET(paos_reg, out, oper_status, link_is_up(fn) ? PORT_UP : PORT_DOWN);
	} else if (id == REGISTER_COUNTERS && GET(ppcnt_reg, in, grp) == INFINIBAND_COUNTERS) {
		expect(cmd, GET(ppcnt_reg, in, local_port) == 1);
		report_link_counters(fn, AT(ppcnt_reg, out, counter_set));
	}
}

void query_vport_state(struct command *cmd)
{
	SET(query_vport_state_out, cmd->out, admin_state, 1);
	SET(query_vport_state_out, cmd->out, state, link_is_up(cmd->fn));
}

void query_vport(struct command *cmd)
{
	u8 *vport = AT(query_nic_vport_context_out, cmd->out, nic_vport_context);
	const struct firmware *fw = &cmd->fn->fw;
	u64 mac = permanent_mac(cmd->fn);
	u64 guid = mac >> 24 << 40 | 0x0300ULL << 24 | (mac & 0xffffff);

	store_be(AT(nic_vport_context, vport, permanent_address), 8, mac);
	SET(nic_vport_context, vport, node_guid, guid);
	SET(nic_vport_context, vport, port_guid, guid);
	SET(nic_vport_context, vport, system_image_guid, guid - cmd->fn->index);
	SET(nic_vport_context, vport, mtu, fw->vport_mtu);
	SET(nic_vport_context, vport, roce_en, fw->roce);
	SET(nic_vport_context, vport, disable_uc_local_lb, fw->no_unicast_loop);
	SET(nic_vport_context, vport, disable_mc_local_lb, fw->no_multicast_loop);
	SET(nic_vport_context, vport, qkey_violation_counter, cmd->fn->roce.drops[ROCE_DROP_QKEY]);
}

/* The lists of multicast addresses and VLANs are not kept: all of those are let in. */
static void set_macs(struct command *cmd, const u8 *vport)
{
	const u8 *list = AT(nic_vport_context, vport, current_uc_mac_address);
	u32 size = GET(nic_vport_context, vport, allowed_list_size);
	struct firmware *fw = &cmd->fn->fw;

	if (GET(nic_vport_context, vport, allowed_list_type) ||
	    !expect(cmd, size <= ARRAY_SIZE(fw->macs)))
		return;
	fw->mac_count = size;
	for (u32 i = 0; i < size; i++)
		memcpy(fw->macs[i], list + (i + 1) * SIZE(mac_address_layout) - ETH_ALEN, ETH_ALEN);
}

void modify_vport(struct command *cmd)
{
	const u8 *vport = AT(modify_nic_vport_context_in, cmd->in, nic_vport_context);
	const u8 *select = AT(modify_nic_vport_context_in, cmd->in, field_select);
	struct firmware *fw = &cmd->fn->fw;

	if (GET(modify_nic_vport_field_select, select, roce_en) &&
	    expect(cmd, GET(cmd_hca_cap, fw->caps[0], roce)))
		fw->roce = GET(nic_vport_context, vport, roce_en);
	if (GET(modify_nic_vport_field_select, select, disable_uc_local_lb))
		fw->no_unicast_loop = GET(nic_vport_context, vport, disable_uc_local_lb);
	if (GET(modify_nic_vport_field_select, select, disable_mc_local_lb))
		fw->no_multicast_loop = GET(nic_vport_context, vport, disable_mc_local_lb);
	if (GET(modify_nic_vport_field_select, select, mtu))
		fw->vport_mtu = GET(nic_vport_context, vport, mtu);
	if (GET(modify_nic_vport_field_select, select, promisc))
		fw->promiscuous = GET(nic_vport_context, vport, promisc_all);
	if (GET(modify_nic_vport_field_select, select, addresses_list))
		set_macs(cmd, vport);
}

static void report(u8 *counter, struct traffic traffic)
{
	SET(traffic_counter, counter, packets, traffic.packets);
	SET(traffic_counter, counter, octets, traffic.octets);
}

/* Everything counts as unicast. */
void query_vport_counter(struct command *cmd)
{
	const struct function *fn = cmd->fn;

	report(AT(query_vport_counter_out, cmd->out, transmitted_eth_unicast), fn->sent[ETHERNET]);
	report(AT(query_vport_counter_out, cmd->out, received_eth_unicast), fn->received[ETHERNET]);
	report(AT(query_vport_counter_out, cmd->out, transmitted_ib_unicast), fn->sent[RDMA]);
	report(AT(query_vport_counter_out, cmd->out, received_ib_unicast), fn->received[RDMA]);
}

/* The card does not slow down for a notification, but counts it as handled. */
void query_congestion(struct command *cmd)
{
	const struct roce_port *roce = &cmd->fn->roce;

	SET(query_cong_statistics_out, cmd->out, np_ecn_marked_roce_packets_low, roce->marked);
	SET(query_cong_statistics_out, cmd->out, np_cnp_sent_low, roce->cnps_sent);
	SET(query_cong_statistics_out, cmd->out, rp_cnp_handled_low, roce->cnps_received);
}

void query_pkey(struct command *cmd)
{
	if (!GET(query_hca_vport_pkey_in, cmd->in, pkey_index))
		SET(query_hca_vport_pkey_out, cmd->out, pkey[0].pkey, ROCE_PKEY);
}

/* An address of zeros empties the slot. */
void set_roce_address(struct command *cmd)
{
	const u8 *entry = AT(set_roce_address_in, cmd->in, roce_address);
	u32 slot = GET(set_roce_address_in, cmd->in, roce_address_index);
	struct roce_gid gid = {
		.v1 = GET(roce_addr_layout, entry, roce_version) == ROCE_V1,
		.tagged = GET(roce_addr_layout, entry, vlan_valid),
		.vlan = GET(roce_addr_layout, entry, vlan_id),
	};

	memcpy(gid.address, AT(roce_addr_layout, entry, source_l3_address), ROCE_GID_SIZE);
	memcpy(gid.mac, AT(roce_addr_layout, entry, source_mac_47_32), ETH_ALEN);
	gid.valid = !all_zero(gid.address, ROCE_GID_SIZE);
	if (gid.valid) {
		expect(cmd, gid.v1 || GET(roce_addr_layout, entry, roce_version) == ROCE_V2);
		expect(cmd, GET(roce_addr_layout, entry, roce_l3_type) ==
			    (gid.v1 || roce_is_ipv4(gid.address) ? 0 : L3_IPV6));
		expect(cmd, !is_multicast(gid.mac) && !all_zero(gid.mac, ETH_ALEN));
		expect(cmd, gid.tagged || !gid.vlan);
	}
	if (expect(cmd, slot < ROCE_GIDS - 1))
		cmd->fn->roce.gids[slot] = gid;
}
