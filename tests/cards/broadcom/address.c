// SPDX-License-Identifier: GPL-2.0
/* GIDs and address handles. */
#include "board/inet.h"
#include "broadcom.h"

#define VLAN_ENABLED	0x8000
#define VLAN_TYPE	0x7000
#define VLAN_8021Q	0x1000
#define FLOW_LABEL	0xfffff

/* The card has one entry for both versions of RoCE, and the engine has one for each. */
u8 gid_slot(u32 gid, enum network network)
{
	return 2 * gid + (network == NETWORK_V1);
}

static struct roce_gid *gid_at(struct function *fn, u32 gid, enum network network)
{
	return &fn->roce.gids[gid_slot(gid, network)];
}

/* A GID comes backwards, and its MAC with the bytes of each pair exchanged. */
static void set_gid(struct command *cmd, const void *address, const void *mac, u16 vlan)
{
	struct roce_gid gid = { true, vlan & VLAN_ENABLED, .vlan = vlan & VLAN_VID_MASK };

	for (int i = 0; i < ROCE_GID_SIZE; i++)
		gid.address[i] = ((const u8 *)address)[ROCE_GID_SIZE - 1 - i];
	for (int i = 0; i < ETH_ALEN; i++)
		gid.mac[i] = ((const u8 *)mac)[i ^ 1];

	expect(cmd, gid.tagged ? (vlan & VLAN_TYPE) == VLAN_8021Q : !vlan);
	expect(cmd, !all_zero(gid.address, ROCE_GID_SIZE) && !is_multicast(gid.mac));
	for (u32 i = 0; i < BIT(GID_BITS); i++) {
		const struct roce_gid *other = gid_at(cmd->fn, i, NETWORK_V1);

		require(cmd, i == cmd->id || !other->valid || other->vlan != gid.vlan ||
			other->tagged != gid.tagged ||
			memcmp(other->address, gid.address, ROCE_GID_SIZE) ||
			((struct object *)object_find(cmd->fn, GID, i))->abandoned,
			"GID %#x has the same address and VLAN", i);
	}
	if (cmd->failed)
		return;
	*gid_at(cmd->fn, cmd->id, NETWORK_IPV6) = gid;
	gid.v1 = true;
	*gid_at(cmd->fn, cmd->id, NETWORK_V1) = gid;
}

void add_gid(struct command *cmd)
{
	const struct cmdq_add_gid *in = cmd->in;

	if (object_make(cmd, GID))
		set_gid(cmd, in->gid, in->src_mac, in->vlan);
}

void modify_gid(struct command *cmd)
{
	const struct cmdq_modify_gid *in = cmd->in;

	if (object_named(cmd, GID, in->gid_index))
		set_gid(cmd, in->gid, in->src_mac, in->vlan);
}

void release_gid(struct object *object)
{
	gid_at(object->fn, object->id, NETWORK_V1)->valid = false;
	gid_at(object->fn, object->id, NETWORK_IPV6)->valid = false;
}

void path_check(struct command *cmd, u32 gid, const u8 *destination, enum network network)
{
	bool ipv4 = roce_is_ipv4(destination);

	if (!require(cmd, object_find(cmd->fn, GID, gid), "there is no GID %#x", gid))
		return;
	expect(cmd, roce_is_ipv4(gid_at(cmd->fn, gid, network)->address) == ipv4);
	expect(cmd, network == NETWORK_V1 || network == (ipv4 ? NETWORK_IPV4 : NETWORK_IPV6));
}

void create_ah(struct command *cmd)
{
	const struct cmdq_create_ah *in = cmd->in;
	struct ah *ah = object_make(cmd, AH);

	if (!ah)
		return;
	ah->pd = in->pd_id;
	ah->path = (struct roce_path){
		.slot = gid_slot(in->sgid_index, in->type),
		.traffic_class = in->traffic_class,
		.hop_limit = in->hop_limit,
		.udp_port = UDP_PORT,
		.flow_label = in->dest_vlan_id_flow_label & FLOW_LABEL,
	};
	memcpy(ah->path.address, in->dgid, ROCE_GID_SIZE);
	memcpy(ah->path.mac, in->dest_mac, ETH_ALEN);
	path_check(cmd, in->sgid_index, ah->path.address, in->type);
}
