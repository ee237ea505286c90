// SPDX-License-Identifier: GPL-2.0
/* Address handles. The card keeps them, and lets only the QPs of their PD use them. */

#include "ah.h"
#include "gid.h"

static int create_in_firmware(struct bc_ah *ah)
{
	const struct keel_path *path = &ah->base.path;
	struct bc_create_ah command = {
		.network	= bc_network_of(path),
		.hop_limit	= path->dest.hop_limit,
		.flow_label	= cpu_to_le32(path->dest.flow_label | BC_AH_NO_VLAN),
		.pd		= bc_need_pd(ah->resource, &ah->base.obj),
		.traffic_class	= path->dest.traffic_class,
	};

	memcpy(command.dgid, &path->dest.dgid, sizeof(command.dgid));
	memcpy(command.dmac, path->dmac, sizeof(command.dmac));
	return bc_need_gid(ah->resource, path->sgid, &command.source) ?:
	       bc_resource_create(ah->resource, BC_CALL(BC_CREATE_AH, command));
}

int bc_create_ah(struct keel_ah *base, struct keel_udata *udata)
{
	struct keel_shared *shared = to_bc_context(base->obj.ctx)->shared;
	struct bc_ah *ah = to_bc_ah(base);
	int err = bc_resource_for(&base->obj, BC_AH, &ah->resource) ?: create_in_firmware(ah);

	/* libbnxt_re takes the number from the shared page, under a lock of its own. */
	if (err)
		bc_resource_put(ah->resource);
	else if (shared)
		WRITE_ONCE(*(u32 *)(shared->memory + BNXT_RE_AVID_OFFT), ah->resource->number);
	return err;
}

void bc_destroy_ah(struct keel_ah *base)
{
	bc_resource_put(to_bc_ah(base)->resource);
}
