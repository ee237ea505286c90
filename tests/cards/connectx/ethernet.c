// SPDX-License-Identifier: GPL-2.0
/* The queues of mlx5_core's network driver, which RoCE needs for its addresses and for ARP. */
#include "board/inet.h"
#include "connectx.h"
#include "wqe.h"

#define LSO_MAX		BIT(17)
#define STATE_READY	MLX5_SQC_STATE_RDY

static void create_queue(struct command *cmd, const u8 *wq, u32 cqn)
{
	struct eth_queue *queue = cmd->object;

	expect(cmd, GET(wq, wq, wq_type) != MLX5_WQ_TYPE_LINKED_LIST_STRIDING_RQ);
	queue->cq = object_hold(cmd, CQ, cqn);
	queue->pd = object_find(cmd->fn, PD, GET(wq, wq, pd));
	if (queue->pd)
		object_hold(cmd, PD, GET(wq, wq, pd));
	ring_init(cmd, &queue->ring, &queue->area, wq);
}

void create_sq(struct command *cmd)
{
	const u8 *sqc = AT(create_sq_in, cmd->in, ctx);
	struct eth_queue *sq = cmd->object;

	create_queue(cmd, AT(sqc, sqc, wq), GET(sqc, sqc, cqn));
	expect(cmd, sq->ring.stride == BLOCK);
	sq->ring.record += 4;
	sq->uar = GET(sqc, sqc, wq.uar_page);
	object_hold(cmd, UAR, sq->uar);
}

void create_rq(struct command *cmd)
{
	const u8 *rqc = AT(create_rq_in, cmd->in, ctx);

	create_queue(cmd, AT(rqc, rqc, wq), GET(rqc, rqc, cqn));
}

static void change_state(struct command *cmd, u32 from, u32 to)
{
	struct eth_queue *queue = cmd->object;

	if (!require(cmd, from == queue->state, STATUS_BAD_RESOURCE_STATE,
		     "its state is %u, not %u", queue->state, from))
		return;
	queue->state = to;
	if (to == MLX5_SQC_STATE_RST) {
		queue->ring.posted = 0;
		queue->ring.taken = 0;
	}
}

void modify_sq(struct command *cmd)
{
	change_state(cmd, GET(modify_sq_in, cmd->in, sq_state),
		     GET(modify_sq_in, cmd->in, ctx.state));
}

/* The RQ that became ready last gets every frame. */
void modify_rq(struct command *cmd)
{
	struct eth_queue *rq = cmd->object;

	change_state(cmd, GET(modify_rq_in, cmd->in, rq_state),
		     GET(modify_rq_in, cmd->in, ctx.state));
	if (rq->state == STATE_READY)
		cmd->fn->fw.receiver = rq;
}

void release_rq(struct object *object)
{
	struct firmware *fw = &object->fn->fw;

	if (fw->receiver && &fw->receiver->object == object)
		fw->receiver = NULL;
}

static bool copy_frame(struct eth_queue *queue, const struct roce_sgl *sgl, u8 *frame,
		       size_t length, bool store)
{
	enum roce_access access = store ? ROCE_MAY_RECEIVE : ROCE_MAY_GATHER;

	for (const struct roce_sge *entry = sgl->entries; length; entry++) {
		struct roce_sge part = { entry->address, entry->key, MIN(entry->length, length) };

		if (!queue->pd || !mkey_use(queue->pd, part, access, frame, store))
			return false;
		frame += part.length;
		length -= part.length;
	}
	return true;
}

static bool transmit(struct eth_queue *sq, const u8 *wqe, size_t size)
{
	struct wire_port *wire = &sq->object.fn->wire;
	const u8 *eth = wqe + SEGMENT;
	size_t inlined = load_be(eth + ETH_INLINE_SIZE, 2), length;
	size_t data = SEGMENT + roundup(ETH_INLINE + inlined, SEGMENT);
	static u8 frame[LSO_MAX];
	struct roce_sgl sgl;

	if (data > size)
		return false;
	parse_sgl(&sgl, wqe + data, wqe + size);
	length = inlined + sgl.length;
	memcpy(frame, eth + ETH_INLINE, inlined);
	if (length > sizeof(frame) || !copy_frame(sq, &sgl, frame + inlined, sgl.length, false))
		return false;

	if (wqe[CONTROL_OPCODE] == WQE_LSO)
		return inet_segment(wire, frame, length, inlined, load_be(eth + ETH_MSS, 2),
				    port_send_ethernet);
	if (eth[ETH_CHECKSUMS] & ETH_CHECKSUM_IP)
		inet_checksum(frame, length, eth[ETH_CHECKSUMS] & ETH_CHECKSUM_TRANSPORT);
	port_send_ethernet(wire, frame, length);
	return wqe[CONTROL_OPCODE] == WQE_SEND;
}

static void complete(struct eth_queue *queue, u8 *cqe, u16 index)
{
	store_be(cqe + CQE_QUEUE, 3, queue->object.number);
	store_be(cqe + CQE_WQE_INDEX, 2, index);
	cq_post(queue->cq, cqe, false);
}

void ethernet_doorbell(struct eth_queue *sq)
{
	if (sq->state != STATE_READY)
		return violation("port %u: SQ %#x is not ready", sq->object.fn->index,
				 sq->object.number);

	ring_waiting(sq->object.fn, &sq->ring);
	while (sq->ring.taken != sq->ring.posted) {
		u8 wqe[WQE_MAX], cqe[CQE_SIZE] = { [CQE_TYPE] = CQE_SENT };
		u16 index = sq->ring.taken;
		size_t size = ring_take_send(&sq->object, &sq->ring, wqe);

		if (size && wqe[CONTROL_OPCODE] != WQE_NOP && !transmit(sq, wqe, size))
			violation("port %u: WQE %u of SQ %#x cannot be sent", sq->object.fn->index,
				  index, sq->object.number);
		if (wqe[CONTROL_FLAGS] & CONTROL_SIGNALED)
			complete(sq, cqe, index);
	}
}

/* mlx5_core finds write combining by asking for a completion in a BlueFlame copy alone. */
void ethernet_copy_flags(struct function *fn, u8 flags)
{
	struct eth_queue *sq = object_find(fn, SQ, fn->last_rung);
	u8 wqe[WQE_MAX], cqe[CQE_SIZE] = { [CQE_TYPE] = CQE_SENT };

	if (!sq || !(flags & CONTROL_SIGNALED))
		return;
	ring_read(fn, &sq->ring, sq->ring.taken - 1, wqe);
	if (!(wqe[CONTROL_FLAGS] & CONTROL_SIGNALED))
		complete(sq, cqe, sq->ring.taken - 1);
}

/* A VLAN tag is left in the frame, which the CQE allows for. */
void ethernet_input(struct function *fn, const u8 *frame, size_t length)
{
	u8 wqe[WQE_MAX], cqe[CQE_SIZE] = { [CQE_TYPE] = CQE_GOT_SEND };
	struct eth_queue *rq = fn->fw.receiver;
	struct roce_sgl sgl;

	if (!rq || rq->state != STATE_READY || !ring_waiting(fn, &rq->ring))
		return;
	ring_read(fn, &rq->ring, rq->ring.taken, wqe);
	parse_sgl(&sgl, wqe, wqe + rq->ring.stride);
	if (length > sgl.length)
		return;
	if (!copy_frame(rq, &sgl, (u8 *)frame, length, true))
		return violation("port %u: RQ %#x has a bad key", fn->index, rq->object.number);

	store_be(cqe + CQE_CHECKSUM, 2, inet_sum(frame + ETH_HLEN, length - ETH_HLEN, 0));
	store_be(cqe + CQE_LENGTH, 4, length);
	complete(rq, cqe, rq->ring.taken++);
}
