// SPDX-License-Identifier: GPL-2.0
/* The command queue, the table of commands, and failures on request. */
#include <stdarg.h>

#include "connectx.h"

/* A slot of the queue. The first bytes of the input and of the output are in it. */
#define SLOT_SIZE	64
#define SLOT_TYPE	0
#define SLOT_IN_LENGTH	4
#define SLOT_IN_CHAIN	8
#define SLOT_IN		16
#define SLOT_OUT	32
#define SLOT_OUT_CHAIN	48
#define SLOT_OUT_LENGTH	56
#define SLOT_TOKEN	60
#define SLOT_OWNER	63
#define SLOT_DATA	16
#define TYPE_PCI	7

/* The rest is in a chain of mailboxes. */
#define MAILBOX_DATA	512
#define MAILBOX_TRAILER	560
#define TRAILER_NEXT	0
#define TRAILER_INDEX	8
#define TRAILER_TOKEN	13
#define TRAILER_SIZE	16

#define MAX_LENGTH	(64 << 20)
#define SLACK		8192	/* zeros after a buffer: no fixed layout is longer */
#define SYNDROME	0xc0ffee

enum role { PLAIN, MAKES, USES, ENDS };

struct handler {
	u16 opcode;
	const char *name;
	size_t in_size;
	void (*run)(struct command *cmd);	/* NULL if there is nothing to do but keep count */
	enum role role;
	enum object_kind kind;
	struct field number;			/* of the object, if not in the usual place */
};

#define OP(name, layout)	.opcode = MLX5_CMD_OP_##name, #name, SIZE(layout##_in)

static const struct field usual_place = FIELD(destroy_qp_in, qpn);

static const struct handler handlers[] = {
	{ OP(ENABLE_HCA, enable_hca), enable_hca },
	{ OP(DISABLE_HCA, disable_hca), disable_hca },
	{ OP(INIT_HCA, init_hca), init_hca },
	{ OP(TEARDOWN_HCA, teardown_hca), teardown_hca },
	{ OP(QUERY_ISSI, query_issi), query_issi },
	{ OP(SET_ISSI, set_issi) },
	{ OP(QUERY_PAGES, query_pages) },
	{ OP(QUERY_HCA_CAP, query_hca_cap), query_hca_cap },
	{ OP(SET_HCA_CAP, set_hca_cap), set_hca_cap },
	{ OP(QUERY_ADAPTER, query_adapter), query_adapter },
	{ OP(QUERY_SPECIAL_CONTEXTS, query_special_contexts), query_special_keys },
	{ OP(NOP, nop) },

	{ OP(ACCESS_REG, access_register), access_register },
	{ OP(QUERY_VPORT_STATE, query_vport_state), query_vport_state },
	{ OP(QUERY_NIC_VPORT_CONTEXT, query_nic_vport_context), query_vport },
	{ OP(MODIFY_NIC_VPORT_CONTEXT, modify_nic_vport_context), modify_vport },
	{ OP(QUERY_VPORT_COUNTER, query_vport_counter), query_vport_counter },
	{ OP(QUERY_CONG_STATISTICS, query_cong_statistics), query_congestion },
	{ OP(QUERY_HCA_VPORT_PKEY, query_hca_vport_pkey), query_pkey },
	{ OP(SET_ROCE_ADDRESS, set_roce_address), set_roce_address },

	{ OP(CREATE_LAG, create_lag), create_lag },
	{ OP(MODIFY_LAG, modify_lag), modify_lag },
	{ OP(DESTROY_LAG, destroy_lag), destroy_lag },
	{ OP(CREATE_VPORT_LAG, create_vport_lag), create_vport_lag },
	{ OP(DESTROY_VPORT_LAG, destroy_vport_lag), destroy_vport_lag },

	{ OP(ALLOC_UAR, alloc_uar), NULL, MAKES, UAR },
	{ OP(DEALLOC_UAR, dealloc_uar), NULL, ENDS, UAR },
	{ OP(ALLOC_PD, alloc_pd), NULL, MAKES, PD },
	{ OP(DEALLOC_PD, dealloc_pd), NULL, ENDS, PD },
	{ OP(CREATE_EQ, create_eq), create_eq, MAKES, EQ },
	{ OP(DESTROY_EQ, destroy_eq), NULL, ENDS, EQ },
	{ OP(CREATE_MKEY, create_mkey), create_mkey, MAKES, MKEY },
	{ OP(DESTROY_MKEY, destroy_mkey), NULL, ENDS, MKEY },
	{ OP(CREATE_CQ, create_cq), create_cq, MAKES, CQ },
	{ OP(MODIFY_CQ, modify_cq), modify_cq, USES, CQ },
	{ OP(QUERY_CQ, query_cq), query_cq, USES, CQ },
	{ OP(DESTROY_CQ, destroy_cq), NULL, ENDS, CQ },
	{ OP(ALLOC_Q_COUNTER, alloc_q_counter), NULL, MAKES, COUNTER_SET },
	{ OP(QUERY_Q_COUNTER, query_q_counter), query_counter_set, USES, COUNTER_SET,
	  FIELD(query_q_counter_in, counter_set_id) },
	{ OP(DEALLOC_Q_COUNTER, dealloc_q_counter), NULL, ENDS, COUNTER_SET },

	{ OP(CREATE_QP, create_qp), create_qp, MAKES, QP },
	{ OP(RST2INIT_QP, rst2init_qp), modify_qp, USES, QP },
	{ OP(INIT2INIT_QP, init2init_qp), modify_qp, USES, QP },
	{ OP(INIT2RTR_QP, init2rtr_qp), modify_qp, USES, QP },
	{ OP(RTR2RTS_QP, rtr2rts_qp), modify_qp, USES, QP },
	{ OP(RTS2RTS_QP, rts2rts_qp), modify_qp, USES, QP },
	{ OP(SQERR2RTS_QP, sqerr2rts_qp), modify_qp, USES, QP },
	{ OP(2ERR_QP, qp_2err), modify_qp, USES, QP },
	{ OP(2RST_QP, qp_2rst), modify_qp, USES, QP },
	{ OP(QUERY_QP, query_qp), query_qp, USES, QP },
	{ OP(ATTACH_TO_MCG, attach_to_mcg), attach_to_group, USES, QP },
	{ OP(DETACH_FROM_MCG, detach_from_mcg), detach_from_group, USES, QP },
	{ OP(DESTROY_QP, destroy_qp), NULL, ENDS, QP },
	{ OP(CREATE_RMP, create_rmp), create_rmp, MAKES, RMP },
	{ OP(MODIFY_RMP, modify_rmp), modify_rmp, USES, RMP },
	{ OP(QUERY_RMP, query_rmp), query_rmp, USES, RMP },
	{ OP(DESTROY_RMP, destroy_rmp), NULL, ENDS, RMP },

	/* There are no XRC QPs, but mlx5_ib makes these for other QPs to name. */
	{ OP(ALLOC_XRCD, alloc_xrcd), NULL, MAKES, XRCD },
	{ OP(DEALLOC_XRCD, dealloc_xrcd), NULL, ENDS, XRCD },
	{ OP(CREATE_XRC_SRQ, create_xrc_srq), NULL, MAKES, XRC_SRQ },
	{ OP(DESTROY_XRC_SRQ, destroy_xrc_srq), NULL, ENDS, XRC_SRQ },

	{ OP(CREATE_SQ, create_sq), create_sq, MAKES, SQ },
	{ OP(MODIFY_SQ, modify_sq), modify_sq, USES, SQ },
	{ OP(DESTROY_SQ, destroy_sq), NULL, ENDS, SQ },
	{ OP(CREATE_RQ, create_rq), create_rq, MAKES, RQ },
	{ OP(MODIFY_RQ, modify_rq), modify_rq, USES, RQ },
	{ OP(DESTROY_RQ, destroy_rq), NULL, ENDS, RQ },

	/* Steering is only numbered: every Ethernet frame goes to one RQ. */
	{ OP(ALLOC_TRANSPORT_DOMAIN, alloc_transport_domain), NULL, MAKES, TRANSPORT_DOMAIN },
	{ OP(DEALLOC_TRANSPORT_DOMAIN, dealloc_transport_domain), NULL, ENDS, TRANSPORT_DOMAIN },
	{ OP(CREATE_TIS, create_tis), NULL, MAKES, TIS },
	{ OP(DESTROY_TIS, destroy_tis), NULL, ENDS, TIS },
	{ OP(CREATE_TIR, create_tir), NULL, MAKES, TIR },
	{ OP(MODIFY_TIR, modify_tir), NULL, USES, TIR },
	{ OP(DESTROY_TIR, destroy_tir), NULL, ENDS, TIR },
	{ OP(CREATE_RQT, create_rqt), NULL, MAKES, RQT },
	{ OP(MODIFY_RQT, modify_rqt), NULL, USES, RQT },
	{ OP(DESTROY_RQT, destroy_rqt), NULL, ENDS, RQT },
	{ OP(CREATE_FLOW_TABLE, create_flow_table), create_flow_table, MAKES, FLOW_TABLE },
	{ OP(MODIFY_FLOW_TABLE, modify_flow_table) },
	{ OP(SET_FLOW_TABLE_ROOT, set_flow_table_root) },
	{ OP(DESTROY_FLOW_TABLE, destroy_flow_table), NULL, ENDS, FLOW_TABLE,
	  FIELD(destroy_flow_table_in, table_id) },
	{ OP(CREATE_FLOW_GROUP, create_flow_group), NULL, MAKES, FLOW_GROUP },
	{ OP(DESTROY_FLOW_GROUP, destroy_flow_group), NULL, ENDS, FLOW_GROUP,
	  FIELD(destroy_flow_group_in, group_id) },
	{ OP(SET_FLOW_TABLE_ENTRY, set_fte) },
	{ OP(DELETE_FLOW_TABLE_ENTRY, delete_fte) },
	{}
};

/* A UMR is a work request, but can be made to fail like a command. */
static const struct handler umr_handler = { .name = "UMR" };

/* The command that is to fail, on either function. */
static struct {
	const struct handler *handler;
	unsigned int skip, times, failures;
	bool stall;			/* it is carried out, and answered only at the end */
	struct function *stalled;
	unsigned int stalled_slot;
} injection;

static void hand_back(struct function *fn, unsigned int index, bool by_event)
{
	pci_dma_write(&fn->pci, fn->command_queue + index * SLOT_SIZE + SLOT_OWNER, &(u8){ 0 }, 1);
	if (by_event)
		event_raise(fn, EVENT_COMMAND, 0, 0, BIT(index));
}

bool command_inject(const char *name, unsigned int skip, unsigned int times, bool stall)
{
	const struct handler *handler = handlers;

	while (handler->name && strcmp(handler->name, name))
		handler++;
	if (!stall && !strcmp(name, umr_handler.name))
		handler = &umr_handler;
	if (handler->name)
		injection = (typeof(injection)){ handler, skip, times, .stall = stall };
	return handler->name;
}

/* Returns how often the command has failed. */
unsigned int command_stop_failing(void)
{
	unsigned int failures = injection.failures;

	if (injection.stalled)
		hand_back(injection.stalled, injection.stalled_slot, true);
	injection = (typeof(injection)){};
	return failures;
}

static bool must_fail(struct command *cmd, const struct handler *handler)
{
	if (handler != injection.handler || injection.failures == injection.times)
		return false;
	if (injection.skip) {
		injection.skip--;
		return false;
	}
	injection.failures++;
	cmd->unanswered = injection.stall;
	return !injection.stall;
}

bool umr_must_fail(void)
{
	return must_fail(&(struct command){}, &umr_handler);
}

bool require(struct command *cmd, bool met, enum status status, const char *why, ...)
{
	va_list arguments;
	char text[256];

	if (met || cmd->status)
		return !cmd->status;
	cmd->status = status;
	va_start(arguments, why);
	vsnprintf(text, sizeof(text), why, arguments);
	va_end(arguments);
	violation("port %u: %s: %s", cmd->fn->index, cmd->name, text);
	return false;
}

static void make(struct command *cmd, const struct handler *handler)
{
	struct object *object = object_new(cmd->fn, handler->kind);

	if (!object) {
		cmd->status = STATUS_LIMIT_EXCEEDED;
		return;
	}
	cmd->object = object;
	if (handler->run)
		handler->run(cmd);
	if (cmd->status) {
		object_free(object);
		cmd->object = NULL;
	} else {
		set_field(cmd->out, usual_place, object->number);
	}
}

/* Once the card has refused to destroy an object, a driver cannot destroy what that holds. */
static void check_unused(struct command *cmd)
{
	struct object *object = cmd->object;

	if (object->users && object_held_by_abandoned(object))
		cmd->status = STATUS_BAD_RESOURCE_STATE;
	require(cmd, !object->users, STATUS_BAD_RESOURCE_STATE, "%s %#x is in use",
		kind_names[object->kind], object->number);
}

static void dispatch(struct command *cmd, const struct handler *handler)
{
	const struct firmware *fw = &cmd->fn->fw;
	u32 number;

	require(cmd, handler->name, STATUS_BAD_OPCODE, "opcode %#llx",
		GET(nop_in, cmd->in, opcode));
	require(cmd, cmd->in_length >= handler->in_size, STATUS_BAD_INPUT_LENGTH,
		"the input has %zu bytes, not %zu", cmd->in_length, handler->in_size);
	require(cmd, handler->role ? fw->initialized : fw->enabled || handler->run == enable_hca,
		STATUS_BAD_SYSTEM_STATE, "the function is not up");
	/* No DEVX user exists, but mlx5_ib makes its counter sets for all of them to share. */
	expect(cmd, !GET(alloc_pd_in, cmd->in, uid) ||
	       GET(nop_in, cmd->in, opcode) == MLX5_CMD_OP_ALLOC_Q_COUNTER);
	if (handler->role == USES || handler->role == ENDS) {
		number = get_field(cmd->in, handler->number.width ? handler->number : usual_place);
		cmd->object = object_find(cmd->fn, handler->kind, number);
		require(cmd, cmd->object, STATUS_BAD_RESOURCE, "there is no %s %#x",
			kind_names[handler->kind], number);
	}
	if (cmd->status)
		return;

	if (must_fail(cmd, handler))
		cmd->status = STATUS_INTERNAL_ERROR;
	else if (handler->role == MAKES)
		make(cmd, handler);
	else if (handler->role == ENDS)
		check_unused(cmd);
	else if (handler->run)
		handler->run(cmd);
}

static void execute(struct command *cmd)
{
	const struct handler *handler = handlers;
	u16 opcode = GET(nop_in, cmd->in, opcode);

	while (handler->name && handler->opcode != opcode)
		handler++;
	cmd->name = handler->name ?: "UNKNOWN";
	dispatch(cmd, handler);
	trace_command(cmd);

	if (handler->role == ENDS && cmd->object) {
		if (cmd->status)
			((struct object *)cmd->object)->abandoned = true;
		else
			object_free(cmd->object);
	}
	SET(nop_out, cmd->out, status, cmd->status);
	SET(nop_out, cmd->out, syndrome, cmd->status ? SYNDROME : 0);
}

static void copy_chain(struct function *fn, u64 address, u8 token, u8 *data, size_t length,
		       bool store)
{
	u8 trailer[TRAILER_SIZE];

	for (size_t done = SLOT_DATA, index = 0; done < length; done += MAILBOX_DATA, index++) {
		size_t size = MIN(MAILBOX_DATA, length - done);

		pci_dma_read(&fn->pci, address + MAILBOX_TRAILER, trailer, sizeof(trailer));
		if (load_be(trailer + TRAILER_INDEX, 4) != index || trailer[TRAILER_TOKEN] != token)
			return violation("port %u: a command's mailbox %zu is not its own",
					 fn->index, index);
		if (store)
			pci_dma_write(&fn->pci, address, data + done, size);
		else
			pci_dma_read(&fn->pci, address, data + done, size);
		address = load_be(trailer + TRAILER_NEXT, 8);
	}
}

static void run_slot(struct function *fn, unsigned int index)
{
	/* The commands that make and destroy the queue for this event are polled for. */
	bool by_event = fn->fw.listeners[EVENT_COMMAND];
	u64 address = fn->command_queue + index * SLOT_SIZE;
	struct command cmd = { fn };
	u8 slot[SLOT_SIZE];
	size_t out_length;

	pci_dma_read(&fn->pci, address, slot, sizeof(slot));
	cmd.in_length = load_be(slot + SLOT_IN_LENGTH, 4);
	out_length = load_be(slot + SLOT_OUT_LENGTH, 4);
	if (slot[SLOT_TYPE] != TYPE_PCI || slot[SLOT_OWNER] != 1 ||
	    MAX(cmd.in_length, out_length) > MAX_LENGTH)
		return violation("port %u: command slot %u is malformed", fn->index, index);

	cmd.in = zalloc(cmd.in_length + SLACK);
	cmd.out = zalloc(out_length + SLACK);
	memcpy(cmd.in, slot + SLOT_IN, MIN(cmd.in_length, SLOT_DATA));
	copy_chain(fn, load_be(slot + SLOT_IN_CHAIN, 8), slot[SLOT_TOKEN], cmd.in, cmd.in_length,
		   false);
	execute(&cmd);
	copy_chain(fn, load_be(slot + SLOT_OUT_CHAIN, 8), slot[SLOT_TOKEN], cmd.out, out_length,
		   true);
	memcpy(slot + SLOT_OUT, cmd.out, SLOT_DATA);
	pci_dma_write(&fn->pci, address, slot, sizeof(slot));
	if (cmd.unanswered) {
		injection.stalled = fn;
		injection.stalled_slot = index;
	} else {
		hand_back(fn, index, by_event);
	}
	free(cmd.in);
	free(cmd.out);
}

void command_doorbell(struct function *fn, u32 slots)
{
	for (unsigned int i = 0; i < 32; i++)
		if (slots & BIT(i))
			run_slot(fn, i);
}
