// SPDX-License-Identifier: GPL-2.0
/* Event queues and completion queues. */
#include "connectx.h"
#include "wqe.h"

#define COUNTER_MASK	0xffffff

#define EQE_TYPE	1
#define EQE_SUBTYPE	3
#define EQE_DATA	32
#define EQE_OWNER	63
#define DATA_SYNDROME	11	/* of a CQ's error; its number comes first */
#define DATA_NUMBER	24	/* of any other object */
#define CQ_OVERRUN	1

#define ARM_SOLICITED	BIT(24)

void create_eq(struct command *cmd)
{
	const u8 *eqc = AT(create_eq_in, cmd->in, eq_context_entry);
	struct eq *eq = cmd->object;

	eq->entries = BIT(GET(eqc, eqc, log_eq_size));
	eq->vector = GET(eqc, eqc, intr);
	eq->uar = GET(eqc, eqc, uar_page);
	eq->events = GET(create_eq_in, cmd->in, event_bitmask[0]);
	object_hold(cmd, UAR, eq->uar);
	area_of_queue(cmd, &eq->area, AT(create_eq_in, cmd->in, pas), GET(eqc, eqc, log_page_size),
		      GET(eqc, eqc, page_offset), (u64)eq->entries * EQE_SIZE);
	if (!expect(cmd, eq->vector < PCI_VECTORS))
		return;
	for (size_t type = 0; type < ARRAY_SIZE(cmd->fn->fw.listeners); type++)
		if (eq->events & BIT_ULL(type))
			cmd->fn->fw.listeners[type] = eq;
}

void release_eq(struct object *object)
{
	struct firmware *fw = &object->fn->fw;

	for (size_t type = 0; type < ARRAY_SIZE(fw->listeners); type++)
		if (fw->listeners[type] && &fw->listeners[type]->object == object)
			fw->listeners[type] = NULL;
}

static void eq_notify(struct eq *eq)
{
	if (eq->armed && (eq->produced - eq->consumed) & COUNTER_MASK) {
		eq->armed = false;
		pci_interrupt(&eq->object.fn->pci, eq->vector);
	}
}

void eq_doorbell(struct function *fn, u32 uar, u32 value, bool arm)
{
	u32 number = value >> 24;
	struct eq *eq = object_find(fn, EQ, number);

	if (!eq)
		return note("port %u: a doorbell for EQ %#x, which is gone", fn->index, number);
	if (eq->uar != uar)
		return violation("port %u: EQ %#x rung through UAR %#x", fn->index, number, uar);
	eq->consumed = value;
	eq->armed |= arm;
	eq_notify(eq);
}

static void eq_post(struct eq *eq, u8 *eqe)
{
	if (!eq)
		return;
	if (((eq->produced - eq->consumed) & COUNTER_MASK) >= eq->entries)
		return violation("port %u: EQ %#x overran", eq->object.fn->index,
				 eq->object.number);
	eqe[EQE_OWNER] = !!(eq->produced & eq->entries);
	area_copy(eq->object.fn, &eq->area, eq->produced % eq->entries * EQE_SIZE, eqe, EQE_SIZE,
		  true);
	eq->produced++;
	eq_notify(eq);
}

/* The event's data is one word, at @offset. */
void event_raise(struct function *fn, enum event type, u8 subtype, size_t offset, u32 value)
{
	u8 eqe[EQE_SIZE] = { [EQE_TYPE] = type, [EQE_SUBTYPE] = subtype };

	store_be(eqe + EQE_DATA + offset, 4, value);
	eq_post(fn->fw.listeners[type], eqe);
}

void event_about(struct object *object, enum event type)
{
	event_raise(object->fn, type, 0, DATA_NUMBER, object->number);
}

void create_cq(struct command *cmd)
{
	const u8 *cqc = AT(create_cq_in, cmd->in, cq_context);
	struct cq *cq = cmd->object;

	memcpy(cq->context, cqc, sizeof(cq->context));
	expect(cmd, GET(cqc, cqc, log_cq_size) <= LOG_MAX_CQ);
	expect(cmd, GET(cqc, cqc, cqe_sz) <= MLX5_CQC_CQE_SZ_128_BYTES);
	expect(cmd, !GET(cqc, cqc, cqe_comp_en) && !GET(cqc, cqc, cc));
	cq->entries = BIT(GET(cqc, cqc, log_cq_size));
	cq->stride = CQE_SIZE << GET(cqc, cqc, cqe_sz);
	cq->may_overrun = GET(cqc, cqc, oi);
	cq->fired = -1;
	cq->record = record_at(cmd, GET(cqc, cqc, dbr_addr));
	cq->eq = object_hold(cmd, EQ, GET(cqc, cqc, c_eqn_or_apu_element));
	cq->uar = GET(cqc, cqc, uar_page);
	object_hold(cmd, UAR, cq->uar);
	area_of_queue(cmd, &cq->area, AT(create_cq_in, cmd->in, pas), GET(cqc, cqc, log_page_size),
		      GET(cqc, cqc, page_offset), (u64)cq->entries * cq->stride);
}

/* Moderation only bounds how late an event may be, so it is recorded and no more. */
void modify_cq(struct command *cmd)
{
	const u8 *cqc = AT(modify_cq_in, cmd->in, cq_context);
	struct cq *cq = cmd->object;

	if (!require(cmd, !GET(modify_cq_in, cmd->in, op_mod), STATUS_BAD_OPCODE, "no resizing"))
		return;
	copy_field(cq->context, cqc, (struct field)FIELD(cqc, cq_period));
	copy_field(cq->context, cqc, (struct field)FIELD(cqc, cq_max_count));
}

void query_cq(struct command *cmd)
{
	struct cq *cq = cmd->object;

	SET(cqc, cq->context, producer_counter, cq->produced);
	memcpy(AT(query_cq_out, cmd->out, cq_context), cq->context, sizeof(cq->context));
}

static void cq_fire(struct cq *cq)
{
	u8 eqe[EQE_SIZE] = { [EQE_TYPE] = EVENT_COMPLETION };

	cq->armed = DISARMED;
	cq->fired = cq->sequence;
	store_be(eqe + EQE_DATA + DATA_NUMBER, 4, cq->object.number);
	eq_post(cq->eq, eqe);
}

/*
 * Software advances the sequence number for each event that it takes. Arming with the number
 * of the last event does nothing, as that event is still on its way.
 */
void cq_doorbell(struct function *fn, u32 uar, u64 value)
{
	u32 number = value & COUNTER_MASK, request = value >> 32, unread;
	struct cq *cq = object_find(fn, CQ, number);
	int sequence = request >> 28 & 3;

	if (!cq)
		return note("port %u: a doorbell for CQ %#x, which is gone", fn->index, number);
	if (cq->uar != uar)
		return violation("port %u: CQ %#x armed through UAR %#x", fn->index, number, uar);
	if (sequence == cq->fired)
		return;

	cq->sequence = sequence;
	cq->armed = MAX(cq->armed, request & ARM_SOLICITED ? ARMED_SOLICITED : ARMED);
	unread = (cq->produced - request) & COUNTER_MASK;
	if (unread > (cq->armed == ARMED ? 0 : cq->produced - cq->solicited))
		cq_fire(cq);
}

static bool cq_has_room(struct cq *cq)
{
	struct function *fn = cq->object.fn;
	u8 eqe[EQE_SIZE] = { [EQE_TYPE] = EVENT_CQ_ERROR, [EQE_DATA + DATA_SYNDROME] = CQ_OVERRUN };

	if (cq->may_overrun || cq->overrun)
		return !cq->overrun;
	if (((cq->produced - record_read(fn, cq->record)) & COUNTER_MASK) < cq->entries)
		return true;

	cq->overrun = true;
	note("port %u: CQ %#x overran", fn->index, cq->object.number);
	store_be(eqe + EQE_DATA, 4, cq->object.number);
	eq_post(fn->fw.listeners[EVENT_CQ_ERROR], eqe);
	return false;
}

/* A CQE is the last 64 bytes of its entry. */
void cq_post(struct cq *cq, u8 *cqe, bool solicited)
{
	u64 end = (u64)(cq->produced % cq->entries + 1) * cq->stride;

	if (!cq_has_room(cq))
		return;
	cqe[CQE_TYPE] |= !!(cq->produced & cq->entries);
	area_copy(cq->object.fn, &cq->area, end - CQE_SIZE, cqe, CQE_SIZE, true);
	cq->produced++;
	if (solicited)
		cq->solicited = cq->produced;
	if (cq->armed == ARMED || (cq->armed && solicited))
		cq_fire(cq);
}
