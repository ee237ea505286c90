// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware has a DSCP for RoCE, which DCB can change at any time. QP 1 is as old as the device,
 * and has to be told, or the connection manager's messages would stay in the old class.
 */

#include "dscp.h"
#include "transition.h"

void bc_dscp_follow(struct bc_device *dev)
{
	struct bc_congestion_status status;
	struct bc_header command = {};
	struct keel_object *gsi;

	if (bc_query(&dev->engine.channel, BC_QUERY_CONGESTION, command, status))
		return;
	gsi = keel_object_enter(&dev->base, KEEL_OBJECT_QP, KEEL_GSI_QPN);
	if (!gsi)
		return;
	bc_qp_set_dscp(container_of(gsi, struct bc_qp, base.obj),
		       FIELD_GET(BC_DSCP, status.dscp_and_ecn));
	keel_object_leave(gsi);
}
