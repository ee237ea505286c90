// SPDX-License-Identifier: GPL-2.0
/*
 * The requests and completions of the kernel's QPs.
 *
 * One of the card's completions can stand for several sends, and it writes none for
 * what a failed QP still holds. A client gets one for each request all the same.
 */

#include <linux/if_vlan.h>

#include "ah.h"
#include "ledger.h"

#define NO_POSITION 0xffff	/* in a QP's last completion: it completes no send */

static bool is_for_sends(const struct bc_ledger *ledger)
{
	return ledger == &ledger->pair->sends;
}

static u32 outstanding(const struct bc_ledger *ledger)
{
	return ledger->posted - ledger->completed;
}

/* Posting */

static struct bc_segment to_segment(const struct ib_uverbs_sge *buffer)
{
	return (struct bc_segment){
		cpu_to_le64(buffer->addr), cpu_to_le32(buffer->lkey), cpu_to_le32(buffer->length)
	};
}

static int post(struct bc_ledger *ledger, u64 wr_id, const void *request, size_t size)
{
	enum keel_qp_state from = is_for_sends(ledger) ? KEEL_QP_RTS : KEEL_QP_INIT;
	struct bc_ledgers *pair = ledger->pair;
	enum keel_qp_state state = READ_ONCE(pair->qp->attr.state);
	u32 index = ledger->posted & (ledger->size - 1);

	lockdep_assert_held(&ledger->cq->lock);
	if (state < from)
		return keel_refuse(-EINVAL, "QP %u takes this request from %s on, and is in %s",
				   pair->qp->obj.id, keel_qp_state_name(from),
				   keel_qp_state_name(state));
	if (bc_is_dead(ledger->ring->function))
		return -EIO;
	if (outstanding(ledger) == ledger->capacity)
		return -ENOMEM;

	ledger->wr_ids[index] = wr_id;
	ledger->posted++;
	if (READ_ONCE(pair->failed)) {
		keel_cq_notify(&ledger->cq->base);
		return 0;
	}
	memcpy(bc_memory_at(ledger->ring, index * BC_REQUEST_SIZE), request, size);
	bc_ring_for(pair->resource, is_for_sends(ledger) ? BC_RING_SQ : BC_RING_RQ,
		    bc_position(ledger->posted, ledger->size));
	return 0;
}

int bc_ledgers_send(struct bc_ledgers *pair, const struct keel_datagram *datagram)
{
	struct {
		struct bc_send header;
		struct bc_segment data;
	} request = {
		.header = {
			.type	= BC_REQUEST_SEND,
			.flags	= BC_REQUEST_SIGNALED,
			.slots	= sizeof(request) / BC_SLOT_SIZE,
			.length	= cpu_to_le32(datagram->data.length),
			.qkey	= cpu_to_le32(datagram->qkey),
			.qpn	= cpu_to_le32(datagram->qpn),
			.ah	= cpu_to_le32(to_bc_ah(datagram->ah)->resource->number),
		},
		.data = to_segment(&datagram->data),
	};

	guard(spinlock_irqsave)(&pair->sends.cq->lock);
	return post(&pair->sends, datagram->wr_id, &request, sizeof(request));
}

int bc_ledgers_receive(struct bc_ledgers *pair, u64 wr_id, const struct ib_uverbs_sge *buffer)
{
	struct bc_ledger *ledger = &pair->receives;
	struct {
		struct bc_receive header;
		struct bc_segment data;
	} request = {
		.header	= { .type = BC_REQUEST_RECEIVE, .slots = sizeof(request) / BC_SLOT_SIZE },
		.data	= to_segment(buffer),
	};

	guard(spinlock_irqsave)(&ledger->cq->lock);
	request.header.tag = cpu_to_le32(ledger->posted & (ledger->size - 1));
	return post(ledger, wr_id, &request, sizeof(request));
}

/* Polling */

/* NULL if the card has not written it yet. */
static struct bc_cqe *written_cqe(const struct bc_cq *cq, u32 count)
{
	struct bc_cqe *cqe = bc_memory_at(cq->resource->buffers[BC_MAIN],
					  (count & cq->base.entries) * sizeof(*cqe));

	if ((READ_ONCE(cqe->type_and_lap) & BC_CQE_LAP) == !!(count & bc_cq_size(cq)))
		return NULL;
	dma_rmb();	/* the lap, before the rest */
	return cqe;
}

static enum bc_cqe_type type_of(const struct bc_cqe *cqe)
{
	return FIELD_GET(BC_CQE_TYPE, cqe->type_and_lap);
}

static bool is_of_sends(const struct bc_cqe *cqe)
{
	return type_of(cqe) == BC_CQE_SEND || type_of(cqe) == BC_CQE_LAST;
}

static __le64 *handle_in(struct bc_cqe *cqe)
{
	return is_of_sends(cqe) ? &cqe->send.handle : &cqe->datagram.handle;
}

/* A QP's last completion can also come to a CQ that has only its receives. */
static struct bc_ledger *find_ledger(struct bc_cq *cq, struct bc_cqe *cqe)
{
	struct bc_ledger *ledger;

	list_for_each_entry(ledger, &cq->ledgers, node) {
		struct bc_ledgers *pair = ledger->pair;

		if (pair->handle == le64_to_cpu(*handle_in(cqe)))
			return is_of_sends(cqe) && pair->sends.cq == cq ? &pair->sends :
			       pair->receives.cq == cq ? &pair->receives : NULL;
	}
	return NULL;
}

/* How many of the ledger's requests @cqe has still to complete. */
static u32 due(const struct bc_ledger *ledger, const struct bc_cqe *cqe)
{
	u32 next, count;

	if (ledger->flushing || is_for_sends(ledger) != is_of_sends(cqe))
		return 0;
	next = is_of_sends(cqe) ? le16_to_cpu(cqe->send.next) :
				  le32_get_bits(cqe->tag_and_qpn, BC_CQE_TAG) + 1;
	if (type_of(cqe) == BC_CQE_LAST && next == NO_POSITION)
		return 0;
	count = (next - ledger->completed) & (ledger->size - 1);
	return count <= outstanding(ledger) ? count : 0;
}

static void complete_oldest(struct bc_ledger *ledger, struct ib_uverbs_wc *wc)
{
	*wc = (struct ib_uverbs_wc){
		.wr_id		= ledger->wr_ids[ledger->completed++ & (ledger->size - 1)],
		.opcode		= is_for_sends(ledger) ? IB_UVERBS_WC_SEND : KEEL_WC_RECV,
		.qp_num		= ledger->pair->qp->obj.id,
		.port_num	= KEEL_PORT_NUMBER,
	};
}

static void read_error(const struct bc_cqe *cqe, struct ib_uverbs_wc *wc)
{
	/* By the card's status. The kernel sends only datagrams, so no peer's error is here. */
	static const struct {
		u8 send, receive;
	} statuses[] = {
		[1]	= { .receive = KEEL_WC_LOCAL_ACCESS },
		[2]	= { KEEL_WC_LOCAL_LENGTH, KEEL_WC_LOCAL_LENGTH },
		[3]	= { .receive = KEEL_WC_LOCAL_PROTECTION },
		[4]	= { .send = KEEL_WC_LOCAL_PROTECTION },
		[7]	= { .receive = KEEL_WC_FLUSHED },
		[8]	= { .receive = KEEL_WC_FLUSHED },
		[11]	= { .send = KEEL_WC_FLUSHED },
	};

	if (cqe->status < ARRAY_SIZE(statuses))
		wc->status = is_of_sends(cqe) ? statuses[cqe->status].send :
						statuses[cqe->status].receive;
	wc->status = wc->status ?: KEEL_WC_LOCAL_OPERATION;
	wc->vendor_err = cqe->status;
}

/* A virtual function is also told of the VLAN that its host has put it in, unknown to it. */
static u16 vlan_of(const struct bc_ledger *ledger, const struct bc_cqe *cqe)
{
	u16 id = le16_to_cpu(cqe->datagram.vlan) & VLAN_VID_MASK;

	if (!(le16_to_cpu(cqe->flags) & BC_CQE_HAS_VLAN))
		return 0;
	guard(rcu)();
	return __vlan_find_dev_deep_rcu(ledger->ring->function->netdev, htons(ETH_P_8021Q), id) ?
	       id : 0;
}

static void read_receive(const struct bc_ledger *ledger, const struct bc_cqe *cqe,
			 struct ib_uverbs_wc *wc)
{
	static const u8 families[] = { [BC_IPV4] = KEEL_WC_SL_IPV4, [BC_IPV6] = KEEL_WC_SL_IPV6 };
	u16 flags = le16_to_cpu(cqe->flags);

	if (type_of(cqe) == BC_CQE_DATAGRAM) {
		wc->byte_len = le16_get_bits(cqe->datagram.length, BC_CQE_LENGTH);
		wc->src_qp = le32_get_bits(cqe->tag_and_qpn, BC_CQE_QPN_HIGH) << 16 |
			     le16_to_cpu(cqe->datagram.qpn_low);
		wc->sl = families[FIELD_GET(BC_CQE_NETWORK, flags)];
		wc->slid = vlan_of(ledger, cqe);
		wc->wc_flags = KEEL_WC_GRH | KEEL_WC_BY_VLAN;
	} else {
		wc->byte_len = le32_to_cpu(cqe->message_length);
		if (flags & BC_CQE_OF_WRITE)
			wc->opcode = KEEL_WC_RECV_WRITE_IMM;
	}
	if (flags & BC_CQE_HAS_IMMEDIATE) {
		wc->wc_flags |= KEEL_WC_WITH_IMM;
		wc->ex.imm_data = cpu_to_be32(le32_to_cpu(cqe->datagram.immediate));
	}
}

/* Completes at most one request, and consumes @cqe unless it has more to complete. */
static bool take(struct bc_cq *cq, struct bc_cqe *cqe, struct ib_uverbs_wc *wc)
{
	struct bc_ledger *ledger = find_ledger(cq, cqe);
	u32 count = ledger ? due(ledger, cqe) : 0;

	if (count)
		complete_oldest(ledger, wc);
	if (count > 1)
		return true;

	if (count && type_of(cqe) != BC_CQE_LAST) {
		if (cqe->status)
			read_error(cqe, wc);
		else if (!is_of_sends(cqe))
			read_receive(ledger, cqe, wc);
	}
	/* A bad datagram need not be the end of a QP. If it is, the card says so. */
	if (ledger && (type_of(cqe) == BC_CQE_LAST ||
		       (cqe->status && type_of(cqe) != BC_CQE_DATAGRAM)))
		bc_ledgers_fail(ledger->pair);
	cq->consumed++;
	mb();		/* our use of the entry, before the card learns that it is free */
	bc_ring_for(cq->resource, BC_RING_CQ, bc_position(cq->consumed, bc_cq_size(cq)));
	return count;
}

static bool flush_one(struct bc_cq *cq, struct ib_uverbs_wc *wc)
{
	struct bc_ledger *ledger;

	list_for_each_entry(ledger, &cq->ledgers, node) {
		if (READ_ONCE(ledger->pair->failed) && outstanding(ledger)) {
			ledger->flushing = true;
			complete_oldest(ledger, wc);
			wc->status = KEEL_WC_FLUSHED;
			return true;
		}
	}
	return false;
}

bool bc_poll_cq(struct keel_cq *base, struct ib_uverbs_wc *wc)
{
	struct bc_cq *cq = to_bc_cq(base);
	struct bc_cqe *cqe;

	guard(spinlock_irqsave)(&cq->lock);
	while ((cqe = written_cqe(cq, cq->consumed))) {
		if (take(cq, cqe, wc))
			return true;
	}
	return flush_one(cq, wc);
}

/* Their life */

/* From any context. */
void bc_ledgers_fail(struct bc_ledgers *pair)
{
	if (READ_ONCE(pair->failed))
		return;
	WRITE_ONCE(pair->failed, true);
	keel_cq_notify(&pair->sends.cq->base);
	keel_cq_notify(&pair->receives.cq->base);
}

static void empty(struct bc_ledger *ledger)
{
	struct bc_cq *cq = ledger->cq;
	struct bc_cqe *cqe;

	guard(spinlock_irqsave)(&cq->lock);
	for (u32 i = 0; i < bc_cq_size(cq) && (cqe = written_cqe(cq, cq->consumed + i)); i++) {
		if (le64_to_cpu(*handle_in(cqe)) == ledger->pair->handle)
			*handle_in(cqe) = 0;
	}
	ledger->posted = 0;
	ledger->completed = 0;
	ledger->flushing = false;
}

/* The card starts both rings from the top again. Unread completions become nobody's. */
void bc_ledgers_reset(struct bc_ledgers *pair)
{
	empty(&pair->sends);
	empty(&pair->receives);
	WRITE_ONCE(pair->failed, false);
}

static void enlist(struct bc_ledgers *pair, struct bc_ledger *ledger, struct keel_cq *cq,
		   enum bc_buffer ring, u32 capacity)
{
	ledger->pair = pair;
	ledger->cq = to_bc_cq(cq);
	ledger->ring = pair->resource->buffers[ring];
	ledger->capacity = capacity;

	guard(spinlock_irqsave)(&ledger->cq->lock);
	list_add_tail(&ledger->node, &ledger->cq->ledgers);
}

int bc_ledgers_open(struct bc_ledgers *pair)
{
	const struct keel_qp_config *config = &pair->qp->config;
	u32 count = pair->sends.size + pair->receives.size;

	pair->sends.wr_ids = kvcalloc(count, sizeof(u64), GFP_KERNEL);
	if (!pair->sends.wr_ids)
		return keel_refuse(-ENOMEM, "no memory to list %u requests", count);
	pair->receives.wr_ids = pair->sends.wr_ids + pair->sends.size;
	enlist(pair, &pair->sends, config->send_cq, BC_MAIN, config->cap.max_send_wr);
	enlist(pair, &pair->receives, config->recv_cq, BC_RECEIVES, config->cap.max_recv_wr);
	return 0;
}

void bc_ledgers_close(struct bc_ledgers *pair)
{
	scoped_guard(spinlock_irqsave, &pair->sends.cq->lock)
		list_del(&pair->sends.node);
	scoped_guard(spinlock_irqsave, &pair->receives.cq->lock)
		list_del(&pair->receives.node);
	kvfree(pair->sends.wr_ids);
}
