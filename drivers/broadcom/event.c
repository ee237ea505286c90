// SPDX-License-Identifier: GPL-2.0
/*
 * Completion notifications and asynchronous events. They come in an interrupt, and may be about
 * an object that has been destroyed.
 */

#include "event.h"
#include "qp.h"
#include "srq.h"

/* Sets of the firmware's reasons for failing a QP. Any other is fatal. */
#define RESPONDER_ACCESS	(GENMASK(0x0d, 0x06) | BIT(0x15))	/* a key, its PD or range */
#define RESPONDER_REQUEST	(GENMASK(0x04, 0x01) | GENMASK(0x11, 0x0e))	/* a bad request */
#define REQUESTER_COMPLETED	GENMASK(0x0b, 0x01)	/* the request's completion tells of it */

typedef void handler(struct keel_object *obj, const struct bc_nqe *nqe);

/* After one notification a queue sends no more until the kernel permits it, even a process's. */
static void bc_cq_completion(struct keel_object *obj, const struct bc_nqe *nqe)
{
	struct bc_cq *cq = container_of(obj, struct bc_cq, base.obj);

	bc_ring_for(cq->resource, BC_PERMIT_CQ, 0);
	WRITE_ONCE(cq->armed, false);
	keel_cq_notify(&cq->base);
}

static void bc_srq_limit(struct keel_object *obj, const struct bc_nqe *nqe)
{
	struct bc_srq *srq = container_of(obj, struct bc_srq, base.obj);

	bc_ring_for(srq->resource, BC_PERMIT_SRQ, 0);
	WRITE_ONCE(srq->base.attr.limit, 0);
	keel_object_event(obj, KEEL_EVENT_SRQ_LIMIT);
}

static void bc_cq_error(struct keel_object *obj, const struct bc_nqe *nqe)
{
	keel_object_event(obj, KEEL_EVENT_CQ_ERROR);
}

static bool is_among(u8 reason, unsigned long reasons)
{
	return reason < BITS_PER_LONG && (reasons & BIT(reason));
}

/* This also comes, with no reason, for a QP that was asked to fail. */
static void bc_qp_error(struct keel_object *obj, const struct bc_nqe *nqe)
{
	struct bc_qp *qp = container_of(obj, struct bc_qp, base.obj);
	u8 requester = nqe->requester_fault, responder = nqe->responder_fault;

	if (requester || responder)
		keel_record_refusal(&obj->owner, -EIO,
				    "%s has failed QP %u: reason %#x as requester, %#x as responder",
				    obj->dev->name, obj->id, requester, responder);
	if (is_among(responder, RESPONDER_ACCESS))
		keel_object_event(obj, KEEL_EVENT_QP_ACCESS_ERROR);
	else if (is_among(responder, RESPONDER_REQUEST))
		keel_object_event(obj, KEEL_EVENT_QP_REQUEST_ERROR);
	else if (responder || (requester && !is_among(requester, REQUESTER_COMPLETED)))
		keel_object_event(obj, KEEL_EVENT_QP_FATAL);

	if (bc_is_kernel_qp(qp)) {
		bc_wq_pair_fail(&qp->wqs);
		bc_wq_pair_leave_srq(&qp->wqs);
	} else if (qp->base.config.srq) {
		keel_object_event(obj, KEEL_EVENT_QP_LAST_WQE);
	}
}

static void dispatch(struct bc_device *dev, enum keel_object_type type, u32 id, handler *handle,
		     const struct bc_nqe *nqe)
{
	struct keel_object *obj = keel_object_enter(&dev->base, type, id);

	if (obj) {
		handle(obj, nqe);
		keel_object_leave(obj);
	}
}

void bc_handle_nqe(struct bc_nq *nq, const struct bc_nqe *nqe)
{
	struct bc_device *dev = container_of(nq->data, struct bc_device, engine);
	u8 type = nqe->type & BC_NQE_TYPE;

	if (type == BC_NQE_CQ)
		dispatch(dev, KEEL_OBJECT_CQ, le32_to_cpu(nqe->number), bc_cq_completion, nqe);
	else if (type == BC_NQE_SRQ)
		dispatch(dev, KEEL_OBJECT_SRQ, le32_to_cpu(nqe->number), bc_srq_limit, nqe);
}

/*
 * These events are in the same ring as the replies to commands. An event about an old QP or CQ
 * therefore comes before the reply that gives its number to a new one.
 */
void bc_handle_async_event(struct bc_channel *channel, const struct bc_nqe *nqe)
{
	struct bc_device *dev = container_of(channel, struct bc_device, engine.channel);
	bool of_queue = (nqe->type & BC_NQE_TYPE) == BC_NQE_REPLY;
	u32 number = le32_to_cpu(nqe->number);

	if (of_queue && nqe->event == BC_EVENT_QP_ERROR)
		dispatch(dev, KEEL_OBJECT_QP,
			 number == READ_ONCE(dev->gsi_number) ? KEEL_GSI_QPN : number, bc_qp_error,
			 nqe);
	else if (of_queue && nqe->event == BC_EVENT_CQ_ERROR)
		dispatch(dev, KEEL_OBJECT_CQ, xa_to_value(xa_load(&dev->cq_ids, number)),
			 bc_cq_error, nqe);
	else
		dev_warn_ratelimited(dev->base.parent, "the firmware reports the event %#x of type %#x\n",
				     nqe->event, nqe->type);
}
