// SPDX-License-Identifier: GPL-2.0

#include "execute.h"
#include "response.h"
#include "rq.h"

#define refuse_invalid(qp, ...) (roce_qp_explain(qp, -EPROTO, __VA_ARGS__), ROCE_INVALID)

/*
 * A connected requester on this device has no packet that we could hold, so it does the waiting
 * for our pages too. One that sends datagrams must not: it has other peers.
 */
static bool requester_waits(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	return arrival->sender && qp->service != ROCE_UD;
}

static struct keel_waiter *waiter_for(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	return requester_waits(qp, arrival) ? arrival->memory->waiter : &qp->rq.hold.waiter;
}

/* Closes our side of a copy, and says whose memory stopped it. */
static enum roce_result finish(struct roce_qp *qp, const struct roce_arrival *arrival,
			       struct soft_cursor *ours, bool copied, enum roce_result if_ours)
{
	soft_cursor_close(ours);
	if (likely(copied))
		return ROCE_DONE;
	if (!soft_cursor_waits(ours)) {
		soft_cursor_explain(ours, &qp->base);
		return ours->problem ? if_ours : ROCE_WITHDRAWN;
	}
	if (!requester_waits(qp, arrival))
		return ROCE_ABSENT;
	arrival->memory->problem = SOFT_ABSENT;
	return ROCE_WITHDRAWN;
}

static enum roce_result open_receive(struct roce_qp *qp, const struct roce_arrival *arrival,
				     u32 offset, u32 length, struct soft_cursor *cursor)
{
	enum keel_wc_status status;

	if (!roce_rq_take(qp))
		return ROCE_NOT_READY;
	status = roce_rq_open(qp, offset, length, cursor);
	if (unlikely(status))
		return status == KEEL_WC_LOC_LEN_ERR ? ROCE_TOO_LONG : ROCE_BAD_RECEIVE;
	/* A send does not say how long it is, and a receive is often far longer. */
	cursor->needed = length + arrival->following;
	cursor->waiter = waiter_for(qp, arrival);
	return ROCE_DONE;
}

static void open_target(struct roce_qp *qp, const struct roce_arrival *arrival, u32 access,
			const struct keel_sge *target, u32 offset, struct soft_cursor *cursor)
{
	struct soft_asker asker = soft_qp_asker(&qp->base, access);

	soft_cursor_init(cursor, &asker, target, 1, offset);
	cursor->waiter = waiter_for(qp, arrival);
}

static struct keel_sge target_of(const struct roce_packet *packet, u32 length)
{
	return (struct keel_sge){ packet->address, length, packet->rkey };
}

/*
 * Invalidating waits for every copy that is under way with the key. A sender on this device
 * still has its own memory open, which may be that very region, and we would wait for ourselves.
 * Its data has all been read, so its cursor is closed first.
 */
static enum roce_result invalidate_key(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	u32 key = arrival->packet->imm_or_rkey;

	if (arrival->memory)
		soft_cursor_close(arrival->memory);
	return soft_invalidate_remote(&qp->base, key) ? ROCE_DONE : ROCE_BAD_KEY;
}

static enum roce_result roce_execute_send(struct roce_qp *qp, const struct roce_arrival *arrival,
					  struct roce_response *response)
{
	const struct roce_packet *packet = arrival->packet;
	struct soft_cursor cursor __uninitialized;
	enum roce_result result;

	result = open_receive(qp, arrival, qp->rq.placed, packet->length, &cursor) ?:
		 finish(qp, arrival, &cursor, roce_place_payload(&cursor, arrival),
			ROCE_BAD_BUFFER);
	if (!result && (packet->flags & ROCE_INVALIDATE))
		result = invalidate_key(qp, arrival);
	if (!result && (packet->flags & ROCE_LAST))
		roce_rq_complete(qp, arrival, qp->rq.placed + packet->length);
	return result;
}

static enum roce_result roce_execute_write(struct roce_qp *qp, const struct roce_arrival *arrival,
					   struct roce_response *response)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_rq *rq = &qp->rq;
	u64 end = (u64)rq->placed + packet->length;
	struct soft_cursor cursor __uninitialized;
	enum roce_result result;

	if (packet->flags & ROCE_FIRST)
		rq->target = target_of(packet, packet->rdma_length);
	if (packet->flags & ROCE_LAST ? end != rq->target.length : end >= rq->target.length)
		return refuse_invalid(qp, "the peer announced a write of %u bytes, and sent %llu",
				      rq->target.length, end);
	if ((packet->flags & ROCE_IMMEDIATE) && !roce_rq_take(qp))
		return ROCE_NOT_READY;

	open_target(qp, arrival, IB_UVERBS_ACCESS_REMOTE_WRITE, &rq->target, rq->placed, &cursor);
	result = finish(qp, arrival, &cursor, roce_place_payload(&cursor, arrival), ROCE_FORBIDDEN);
	if (!result && (packet->flags & ROCE_IMMEDIATE))
		roce_rq_complete(qp, arrival, end);
	return result;
}

/* For the wire this only checks the key: the data is read as each response is built. */
static enum roce_result roce_execute_read(struct roce_qp *qp, const struct roce_arrival *arrival,
					  struct roce_response *response)
{
	u32 length = arrival->packet->rdma_length;
	struct soft_cursor cursor;
	bool opened;

	if (length > qp->dev->soft.base.attr.max_message_size)
		return refuse_invalid(qp, "the peer asked to read %u bytes at once", length);
	response->source = target_of(arrival->packet, length);
	response->psns = roce_psns_for(length, qp->mtu);

	open_target(qp, arrival, IB_UVERBS_ACCESS_REMOTE_READ, &response->source, 0, &cursor);
	opened = arrival->memory ? soft_cursor_copy(arrival->memory, &cursor, length) :
				   soft_cursor_check(&cursor);
	return finish(qp, arrival, &cursor, opened, ROCE_FORBIDDEN);
}

static bool change_atomically(u64 *word, const struct roce_arrival *arrival, u64 *found)
{
	const struct roce_packet *packet = arrival->packet;
	struct soft_cursor cursor;
	u64 value;

	if (packet->op == ROCE_COMPARE_SWAP) {
		*found = cmpxchg64(word, packet->compare, packet->operand);
	} else if (packet->op == ROCE_FETCH_ADD) {
		*found = atomic64_fetch_add(packet->operand, (atomic64_t *)word);
	} else {
		soft_cursor_init_flat(&cursor, &value, sizeof(value));
		if (!roce_place_payload(&cursor, arrival))
			return false;
		/* Whoever sees the value also sees the writes that came before it. */
		smp_store_release(word, value);
	}
	return true;
}

static enum roce_result roce_execute_atomic(struct roce_qp *qp, const struct roce_arrival *arrival,
					    struct roce_response *response)
{
	const struct roce_packet *packet = arrival->packet;
	const struct keel_sge target = target_of(packet, sizeof(u64));
	bool is_write = packet->op == ROCE_ATOMIC_WRITE;
	struct soft_cursor cursor;
	u32 length = sizeof(u64);
	bool changed;
	u64 *word;

	if (is_write && (packet->length != sizeof(u64) || packet->rdma_length != sizeof(u64)))
		return refuse_invalid(qp, "the peer's atomic write does not have 8 bytes");

	open_target(qp, arrival,
		    is_write ? IB_UVERBS_ACCESS_REMOTE_WRITE : IB_UVERBS_ACCESS_REMOTE_ATOMIC,
		    &target, 0, &cursor);
	word = soft_cursor_take(&cursor, &length);
	/* Both: through a zero-based window, an aligned address can be any place in memory. */
	if (!IS_ALIGNED(packet->address | (unsigned long)word, sizeof(u64))) {
		soft_cursor_close(&cursor);
		return refuse_invalid(qp, "the peer's atomic at %#llx is not aligned",
				      packet->address);
	}
	changed = word && change_atomically(word, arrival, &response->found);
	if (changed)
		soft_cursor_wrote(&cursor, word, sizeof(*word));
	return finish(qp, arrival, &cursor, changed, ROCE_FORBIDDEN);
}

static enum roce_result roce_execute_flush(struct roce_qp *qp, const struct roce_arrival *arrival,
					   struct roce_response *response)
{
	const struct roce_packet *packet = arrival->packet;
	const struct keel_sge range = target_of(packet, packet->rdma_length);
	u32 access = soft_flush_access(packet->placement, packet->selectivity);

	if (!access || access & ~qp->base.attr.access)
		return refuse_invalid(qp,
				      "its qp_access_flags allow no flush of type %#x, level %u",
				      packet->placement, packet->selectivity);
	return soft_flush(&qp->base, access, &range, packet->selectivity == IB_FLUSH_MR) ?
	       ROCE_DONE : ROCE_FORBIDDEN;
}

static const struct {
	enum roce_result (*execute)(struct roce_qp *qp, const struct roce_arrival *arrival,
				    struct roce_response *response);
	u32 access;			/* that the QP must allow */
	const char *name;
} operations[] = {
	[ROCE_SEND]		= { roce_execute_send, 0, "send" },
	[ROCE_WRITE]		= { roce_execute_write, IB_UVERBS_ACCESS_REMOTE_WRITE, "write" },
	[ROCE_READ]		= { roce_execute_read, IB_UVERBS_ACCESS_REMOTE_READ, "read" },
	[ROCE_COMPARE_SWAP]	= { roce_execute_atomic, IB_UVERBS_ACCESS_REMOTE_ATOMIC, "atomic" },
	[ROCE_FETCH_ADD]	= { roce_execute_atomic, IB_UVERBS_ACCESS_REMOTE_ATOMIC, "atomic" },
	[ROCE_ATOMIC_WRITE]	= { roce_execute_atomic, IB_UVERBS_ACCESS_REMOTE_WRITE,
				    "atomic write" },
	[ROCE_FLUSH]		= { roce_execute_flush, 0, "flush" },
};

/* Every packet of a message is full, but the last. */
static bool fits_mtu(const struct roce_packet *packet, u32 mtu)
{
	if (roce_op_is_rd_atomic(packet->op))
		return true;
	if (packet->flags & ROCE_LAST)
		return roce_psns_for(packet->length, mtu) == packet->psns;
	return packet->length == packet->psns * mtu;
}

/* For connected QPs. @response is filled in for reads and atomics, which only RC has. */
enum roce_result roce_execute(struct roce_qp *qp, const struct roce_arrival *arrival,
			      struct roce_response *response)
{
	const struct roce_packet *packet = arrival->packet;
	const char *name = operations[packet->op].name;
	struct roce_rq *rq = &qp->rq;
	enum roce_result result;

	if (rq->op != (packet->flags & ROCE_FIRST ? ROCE_NO_OP : packet->op))
		return refuse_invalid(qp, "a packet of the peer's %s is out of place", name);
	if (!fits_mtu(packet, qp->mtu))
		return refuse_invalid(qp, "the peer's packets do not match the path MTU of %u",
				      qp->mtu);
	if (operations[packet->op].access & ~qp->base.attr.access) {
		roce_qp_explain(qp, -EACCES, "its qp_access_flags do not allow the peer's %s",
				name);
		return qp->service == ROCE_RC ? ROCE_INVALID : ROCE_FORBIDDEN;
	}
	if (roce_op_is_rd_atomic(packet->op) && !roce_responses_have_room(qp))
		return refuse_invalid(qp, "the peer's %s exceeds the max_dest_rd_atomic of %u",
				      name, qp->base.attr.max_dest_rd_atomic);

	if (packet->flags & ROCE_FIRST)
		rq->placed = 0;
	result = operations[packet->op].execute(qp, arrival, response);
	if (result == ROCE_DONE) {
		rq->placed += packet->length;
		rq->op = packet->flags & ROCE_LAST ? ROCE_NO_OP : packet->op;
	}
	return result;
}

/* The buffer starts with the IP header. One of IPv4 takes the second half of that place. */
enum roce_result roce_execute_datagram(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	size_t ip_size = roce_arrival_ip_size(arrival);
	u32 length = KEEL_GRH_SIZE + arrival->packet->length;
	u8 grh[KEEL_GRH_SIZE] = {};
	struct soft_cursor cursor;
	enum roce_result result;
	bool copied;

	memcpy(grh + KEEL_GRH_SIZE - ip_size, arrival->ip_header, ip_size);
	result = open_receive(qp, arrival, 0, length, &cursor);
	if (result)
		return result;
	copied = soft_cursor_write(&cursor, grh, sizeof(grh)) &&
		 roce_place_payload(&cursor, arrival);
	result = finish(qp, arrival, &cursor, copied, ROCE_BAD_BUFFER);
	if (!result)
		roce_rq_complete(qp, arrival, length);
	return result;
}
