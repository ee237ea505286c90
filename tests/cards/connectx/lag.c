// SPDX-License-Identifier: GPL-2.0
/*
 * A bond that the card offloads. The first function's QPs then use both ports: each sends by the
 * port that its affinity is mapped to, and a flow table brings them the other port's packets.
 */
#include "connectx.h"

#define SELECT_REMAP	1
#define DEMUX_TABLE	1	/* the op_mod of CREATE_FLOW_TABLE */

static void set_remap(struct command *cmd, const u8 *lagc)
{
	u8 remap[] = { GET(lagc, lagc, tx_remap_affinity_1), GET(lagc, lagc, tx_remap_affinity_2) };

	expect(cmd, remap[0] >= 1 && remap[0] <= CARD_PORTS);
	if (expect(cmd, remap[1] >= 1 && remap[1] <= CARD_PORTS))
		memcpy(cmd->fn->fw.lag.remap, remap, sizeof(remap));
}

void create_lag(struct command *cmd)
{
	const u8 *lagc = AT(create_lag_in, cmd->in, ctx);
	struct function *fn = cmd->fn;

	expect(cmd, fn->type == TYPE_BONDABLE && !fn->index && !fn->fw.lag.active);
	expect(cmd, GET(lagc, lagc, port_select_mode) == MLX5_LAG_PORT_SELECT_MODE_QUEUE_AFFINITY);
	set_remap(cmd, lagc);
	fn->fw.lag.active = !cmd->status;
}

void modify_lag(struct command *cmd)
{
	expect(cmd, cmd->fn->fw.lag.active);
	expect(cmd, GET(modify_lag_in, cmd->in, field_select) == SELECT_REMAP);
	set_remap(cmd, AT(modify_lag_in, cmd->in, ctx));
}

void destroy_lag(struct command *cmd)
{
	struct firmware *fw = &cmd->fn->fw;

	if (expect(cmd, !fw->lag.vport && !fw->lag.demux))
		fw->lag.active = false;
}

void create_vport_lag(struct command *cmd)
{
	struct firmware *fw = &cmd->fn->fw;

	if (expect(cmd, fw->lag.active && !fw->lag.vport))
		fw->lag.vport = true;
}

void destroy_vport_lag(struct command *cmd)
{
	struct firmware *fw = &cmd->fn->fw;

	if (expect(cmd, fw->lag.vport))
		fw->lag.vport = false;
}

void create_flow_table(struct command *cmd)
{
	const struct object *table = cmd->object;
	struct firmware *fw = &cmd->fn->fw;

	if (GET(create_flow_table_in, cmd->in, op_mod) == DEMUX_TABLE &&
	    expect(cmd, fw->lag.vport && !fw->lag.demux))
		fw->lag.demux = table->number;
}

void release_flow_table(struct object *object)
{
	if (object->fn->fw.lag.demux == object->number)
		object->fn->fw.lag.demux = 0;
}

static struct function *port_function(struct function *first, u8 port)
{
	return port == 2 ? first->sibling : first;
}

bool lag_is_active(const struct function *fn)
{
	const struct function *first = fn->index ? fn->sibling : fn;

	return first && first->fw.lag.active;
}

/* The function by whose port @qp sends. A QP with no affinity counts as the first port's. */
struct function *lag_egress(struct qp *qp)
{
	u8 affinity = GET(qpc, qp->context, lag_tx_port_affinity) ?: 1;
	struct function *fn = qp->object.fn;

	if (!fn->fw.lag.vport)
		return fn;
	fn->fw.lag.learnt = fn->fw.lag.remap[affinity - 1];
	return port_function(fn, fn->fw.lag.learnt);
}

/*
 * The function whose QPs get a packet from the port of @ingress. The hub gives each frame to both
 * ports, where a switch would choose one. So the copy on the other port goes to the second
 * function, which has no GIDs in a bond and drops it.
 */
struct function *lag_receiver(struct function *ingress)
{
	struct function *first = ingress->index ? ingress->sibling : ingress, *chosen;

	if (!lag_is_active(ingress))
		return ingress;
	chosen = port_function(first, first->fw.lag.learnt);
	if (!link_is_up(chosen))
		chosen = chosen->sibling;
	if (ingress != chosen || (ingress != first && !(first->fw.lag.demux && ingress->fw.roce)))
		return first->sibling;
	return first;
}
