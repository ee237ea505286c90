// SPDX-License-Identifier: GPL-2.0
/* Work queues, as the network driver and RDMA both use them, and the send doorbell. */
#include "connectx.h"
#include "wqe.h"

/* Set up a ring from the "wq" part of a command. */
void ring_init(struct command *cmd, struct ring *ring, struct area *area, const u8 *wq)
{
	*ring = (struct ring){
		.area = area,
		.entries = BIT(GET(wq, wq, log_wq_sz)),
		.stride = BIT(GET(wq, wq, log_wq_stride)),
		.record = record_at(cmd, GET(wq, wq, dbr_addr)),
	};
	expect(cmd, GET(wq, wq, log_wq_sz) <= LOG_MAX_QUEUE);
	expect(cmd, ring->stride >= SEGMENT && ring->stride <= WQE_MAX);
	expect(cmd, !GET(wq, wq, wq_signature));
	area_of_queue(cmd, area, AT(wq, wq, pas), GET(wq, wq, log_wq_pg_sz),
		      GET(wq, wq, page_offset), (u64)ring->entries * ring->stride);
}

/* Read the record, and return how many entries have been posted and not taken. */
u16 ring_waiting(struct function *fn, struct ring *ring)
{
	u16 posted = ring->entries ? record_read(fn, ring->record) : 0;

	/* Without bus mastering the record reads as all ones, and so would the entries. */
	if (!pci_is_master(&fn->pci))
		return 0;
	if ((u16)(posted - ring->taken) <= ring->entries)
		ring->posted = posted;
	else
		violation("port %u: a queue of %u went from %u to %u", fn->index, ring->entries,
			  ring->taken, posted);
	return ring->posted - ring->taken;
}

void ring_read(struct function *fn, struct ring *ring, u32 index, u8 *entry)
{
	area_copy(fn, ring->area, ring->start + index % ring->entries * ring->stride, entry,
		  ring->stride, false);
}

/* Take a send WQE, which may wrap, and return its size, or 0 if it does not belong here. */
size_t ring_take_send(struct object *owner, struct ring *ring, u8 *wqe)
{
	u16 index = ring->taken, blocks;
	size_t size;

	ring_read(owner->fn, ring, ring->taken++, wqe);
	size = wqe_size(wqe);
	blocks = howmany(size, BLOCK);
	if (!size || blocks > (u16)(ring->posted - index) ||
	    load_be(wqe + CONTROL_INDEX, 2) != index ||
	    load_be(wqe + CONTROL_QUEUE, 3) != owner->number) {
		violation("port %u: WQE %u of %s %#x starts with %016llx", owner->fn->index, index,
			  kind_names[owner->kind], owner->number, load_be(wqe, 8));
		return 0;
	}
	for (u16 i = 1; i < blocks; i++)
		ring_read(owner->fn, ring, ring->taken++, wqe + i * BLOCK);
	return size;
}

static bool ends_list(const u8 *segment)
{
	u32 key = load_be(segment + 4, 4);

	return key == DATA_END_KEY || key == DATA_NAMED_END_KEY;
}

/* A length of 0 means 2 GiB. */
void parse_sgl(struct roce_sgl *sgl, const u8 *from, const u8 *end)
{
	sgl->count = 0;
	sgl->length = 0;
	for (; from < end && !ends_list(from); from += SEGMENT) {
		struct roce_sge *entry = &sgl->entries[sgl->count++];

		entry->length = (load_be(from, 4) & ~DATA_INLINE) ?: BIT(31);
		entry->key = load_be(from + 4, 4);
		entry->address = load_be(from + 8, 8);
		sgl->length += entry->length;
	}
}

/* @value is the start of a WQE. Nothing is sent that no doorbell has announced. */
void send_doorbell(struct function *fn, u32 uar, u64 value)
{
	u32 number = (u32)value >> 8;
	struct eth_queue *sq = object_find(fn, SQ, number);
	struct qp *qp = object_find(fn, QP, number);

	fn->last_rung = number;
	if (!sq && !qp) {
		note("port %u: a doorbell for queue %#x, which is gone", fn->index, number);
	} else if (uar != (qp ? qp->uar : sq->uar)) {
		violation("port %u: queue %#x rung through UAR %#x", fn->index, number, uar);
	} else if (sq) {
		ethernet_doorbell(sq);
	} else if (qp->roce.state != ROCE_RESET) {
		ring_waiting(fn, &qp->sq);
		roce_doorbell(&qp->roce);
	}
}
