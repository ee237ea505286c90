// SPDX-License-Identifier: GPL-2.0
/* Reading WQEs, and checking the table by which the card would send their packets again. */
#include "broadcom.h"

#define PSN_MASK	0xffffff
#define WR_ID_MASK	0xfffff
#define HEADER_SLOTS	2
#define READ_ENTRY	32

enum { WQE_SIGNALED = 0x01, WQE_SOLICITED = 0x08, WQE_INLINE = 0x10 };
enum { WQE_SEND_AND_INVALIDATE = 2, WQE_INVALIDATE = 0xc, WQE_REGISTER, WQE_RECEIVE = 0x80 };

union wqe {
	struct sq_send_hdr send;
	struct sq_rdma_hdr rdma;
	struct sq_atomic_hdr atomic;
	struct sq_fr_pmr_hdr registration;
	struct sq_localinvalidate invalidation;
	struct rq_wqe_hdr receive;
	struct sq_sge slots[WQE_SIZE / SLOT];
};

static bool parse_sgl(struct roce_sgl *sgl, const union wqe *wqe, u8 slots)
{
	*sgl = (struct roce_sgl){};
	if (slots < HEADER_SLOTS || slots > ARRAY_SIZE(wqe->slots))
		return false;
	for (u8 slot = HEADER_SLOTS; slot < slots; slot++) {
		const struct sq_sge *sge = &wqe->slots[slot];

		sgl->entries[sgl->count++] =
			(struct roce_sge){ sge->va_or_pa, sge->l_key, sge->size };
		sgl->length += sge->size;
	}
	return true;
}

/* These return false if the WQE is malformed, which is what a ring of the wrong size leads to. */

static bool parse_message(struct qp *qp, struct roce_send *send, const union wqe *wqe)
{
	const struct sq_send_hdr *header = &wqe->send;

	send->immediate = header->inv_key_or_imm_data;
	send->invalidates = header->wqe_type == WQE_SEND_AND_INVALIDATE;
	send->solicited = header->flags & WQE_SOLICITED;
	send->address = wqe->rdma.remote_va;
	send->rkey = send->invalidates ? header->inv_key_or_imm_data : wqe->rdma.remote_key;
	send->qkey = header->q_key;
	send->qpn = header->dst_qp;
	if (!parse_sgl(&send->sgl, wqe, header->wqe_size))
		return false;
	if (!(header->flags & WQE_INLINE))
		return (u32)send->sgl.length == header->length;
	send->inlined = header->length;
	send->sgl.length = header->length;
	memcpy(send->data, wqe->slots + HEADER_SLOTS, WQE_SGES * SLOT);
	return header->length <= (header->wqe_size - HEADER_SLOTS) * SLOT;
}

/* What is added lies where a swap's new value does, as libbnxt_re has it since a correction. */
static bool parse_atomic(struct qp *qp, struct roce_send *send, const union wqe *wqe)
{
	send->address = wqe->atomic.remote_va;
	send->rkey = wqe->atomic.remote_key;
	send->swap_or_add = wqe->atomic.swap_data;
	send->compare = wqe->atomic.cmp_data;
	return parse_sgl(&send->sgl, wqe, HEADER_SLOTS + 1);
}

static bool parse_local(struct qp *qp, struct roce_send *send, const union wqe *wqe)
{
	memcpy(send->data, wqe, sizeof(*wqe));
	return qp->roce.transport == ROCE_RC;
}

static const struct operation {
	bool (*parse)(struct qp *qp, struct roce_send *send, const union wqe *wqe);
	enum roce_op op;
	bool immediate;
} operations[256] = {
	[0x0] = { parse_message, ROCE_SEND },
	[0x1] = { parse_message, ROCE_SEND, true },
	[WQE_SEND_AND_INVALIDATE] = { parse_message, ROCE_SEND },
	[0x4] = { parse_message, ROCE_WRITE },
	[0x5] = { parse_message, ROCE_WRITE, true },
	[0x6] = { parse_message, ROCE_READ },
	[0x8] = { parse_atomic, ROCE_COMPARE_SWAP },
	[0xb] = { parse_atomic, ROCE_FETCH_ADD },
	[WQE_INVALIDATE] = { parse_local, ROCE_LOCAL },
	[WQE_REGISTER] = { parse_local, ROCE_LOCAL },
};

struct row {
	u32 first, next;
	u16 slot;
};

static void read_row(struct qp *qp, u64 index, void *row, size_t size)
{
	pages_copy(qp->object.fn, &qp->sq.pages,
		   qp->sq.entries * WQE_SIZE + index % qp->sq.entries * size, row, size, false);
}

static struct row request_row(struct qp *qp, u32 index)
{
	struct sq_psn_search_ext row = {};

	read_row(qp, index, &row, sizeof(row));
	return (struct row){ row.opcode_start_psn, row.flags_next_psn, row.start_slot_idx };
}

static struct row next_message_row(struct qp *qp)
{
	struct sq_msn_search row = {};
	u64 bits;

	read_row(qp, qp->messages++, &row, sizeof(row));
	qp->object.fn->message_rows++;
	bits = row.start_idx_next_psn_start_psn;
	return (struct row){ bits, bits >> 24, bits >> 48 };
}

/*
 * Silicon reads this table only to retransmit. Here every row is checked. For the
 * WQE's place, libbnxt_re 44 gives its first slot, and 56 gives its index.
 */
static void check_psns(struct qp *qp, const struct roce_send *send)
{
	u32 packets = howmany(send->sgl.length, qp->roce.mtu) ?: send->op != ROCE_LOCAL;
	u32 first = qp->roce.send_psn;
	struct row row;

	if (qp->resends_by_message && !packets)
		return;
	row = qp->resends_by_message ? next_message_row(qp) : request_row(qp, send->tag);
	if (!((row.first - first) & PSN_MASK) && !((row.next - first - packets) & PSN_MASK) &&
	    (row.slot == (u16)(send->tag * WQE_SIZE / SLOT) || row.slot == send->tag))
		return;
	/* The kernel's bnxt_re puts a row where the last user of its record had it. */
	if (!board_control || !(qp->made.qp_flags & QP_REGISTERS))
		violation("port %u: WQE %u of QP %#x has the wrong PSNs in the table",
			  qp->object.fn->index, send->tag, qp->object.id);
}

/* The card keeps a read or an atomic in the last entry that the driver has said is there. */
void qp_use_read_queue(struct qp *qp, u64 address, u8 entries)
{
	u8 entry[READ_ENTRY] = { 1 };

	pci_dma_write(&qp->object.fn->pci, address + (entries - 1) * READ_ENTRY, entry, READ_ENTRY);
}

/* An address handle's DSCP goes before the QP's own. */
static void address_datagram(struct qp *qp, struct roce_send *send, u32 handle)
{
	struct function *fn = qp->object.fn;
	const struct ah *ah = object_find(fn, AH, handle);

	if (!ah || ah->pd != qp->made.pd_id) {
		send->status = ROCE_BAD_REQUEST;
		return;
	}
	send->path = ah->path;
	send->path.traffic_class = fn->fw.roce.ecn |
		((ah->path.traffic_class & ~ECN_BITS) ?: qp->context.tos_dscp_tos_ecn);
}

void wqe_take_send(struct qp *qp, struct roce_send *send)
{
	struct function *fn = qp->object.fn;
	const struct operation *operation;
	union wqe wqe;

	send->tag = qp->sq.consumed % qp->sq.entries;
	ring_read(fn, &qp->sq, qp->sq.consumed++, &wqe);
	operation = &operations[wqe.send.wqe_type];
	send->op = operation->op;
	send->has_immediate = operation->immediate;
	send->signaled = wqe.send.flags & WQE_SIGNALED || qp->made.qp_flags & QP_SIGNALS_ALL;

	if (!operation->parse || !operation->parse(qp, send, &wqe)) {
		violation("port %u: WQE %u of QP %#x is malformed", fn->index, send->tag,
			  qp->object.id);
		send->status = ROCE_BAD_REQUEST;
	} else if (qp->roce.transport == ROCE_UD) {
		address_datagram(qp, send, wqe.send.avid);
	} else {
		check_psns(qp, send);
		if (send->op >= ROCE_READ)
			qp_use_read_queue(qp, qp->made.orrq_addr, qp->context.max_rd_atomic);
	}
}

enum roce_status wqe_run_local(struct qp *qp, const struct roce_send *send)
{
	union wqe wqe;
	bool done;

	memcpy(&wqe, send->data, sizeof(wqe));
	if (wqe.send.wqe_type == WQE_REGISTER)
		done = mr_register_fast(qp, &wqe.registration);
	else
		done = mr_invalidate(qp, wqe.invalidation.inv_l_key, false);
	return done ? ROCE_OK : ROCE_BIND_FAILURE;
}

void wqe_take_receive(struct qp *qp, struct ring *ring, struct roce_receive *receive)
{
	struct function *fn = qp->object.fn;
	union wqe wqe;

	ring_read(fn, ring, ring->consumed++, &wqe);
	receive->tag = wqe.receive.wr_id[0] & WR_ID_MASK;
	if (!parse_sgl(&receive->sgl, &wqe, wqe.receive.wqe_size) ||
	    wqe.receive.wqe_type != WQE_RECEIVE)
		violation("port %u: a receive of QP %#x is malformed", fn->index, qp->object.id);
}
