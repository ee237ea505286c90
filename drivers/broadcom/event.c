// SPDX-License-Identifier: GPL-2.0
/* What the card says unasked. It comes in an interrupt, and may be about what has gone. */

#include "event.h"
#include "qp.h"
#include "srq.h"

/* Sets of the firmware's reasons for failing a QP. Any other is fatal. */
#define RESPONDER_DENIED	(GENMASK(0x0d, 0x06) | BIT(0x15))	/* a key, its PD or range */
#define RESPONDER_MISLED	(GENMASK(0x04, 0x01) | GENMASK(0x11, 0x0e))	/* a bad request */
#define REQUESTER_COMPLETED	GENMASK(0x0b, 0x01)	/* the request's completion tells of it */

typedef void handler(struct keel_object *obj, const struct bc_notice *notice);

/* A queue notifies once, and then not again until the kernel permits it, whoever owns it. */
static void on_completion(struct keel_object *obj, const struct bc_notice *notice)
{
	struct bc_cq *cq = container_of(obj, struct bc_cq, base.obj);

	bc_ring_for(cq->resource, BC_PERMIT_CQ, 0);
	keel_cq_notify(&cq->base);
}

static void on_limit(struct keel_object *obj, const struct bc_notice *notice)
{
	struct bc_srq *srq = container_of(obj, struct bc_srq, base.obj);

	bc_ring_for(srq->resource, BC_PERMIT_SRQ, 0);
	WRITE_ONCE(srq->base.attr.limit, 0);
	keel_object_event(obj, KEEL_EVENT_SRQ_LIMIT);
}

static void on_cq_error(struct keel_object *obj, const struct bc_notice *notice)
{
	keel_object_event(obj, KEEL_EVENT_CQ_ERROR);
}

static bool is_among(u8 reason, unsigned long reasons)
{
	return reason < BITS_PER_LONG && (reasons & BIT(reason));
}

/* This also comes, with no reason, for a QP that was asked to fail. */
static void on_qp_error(struct keel_object *obj, const struct bc_notice *notice)
{
	struct bc_qp *qp = container_of(obj, struct bc_qp, base.obj);
	u8 requester = notice->requester_fault, responder = notice->responder_fault;

	if (requester || responder)
		keel_record_refusal(&obj->owner, -EIO,
				    "%s has failed QP %u: reason %#x as requester, %#x as responder",
				    obj->dev->name, obj->id, requester, responder);
	if (is_among(responder, RESPONDER_DENIED))
		keel_object_event(obj, KEEL_EVENT_QP_ACCESS_ERROR);
	else if (is_among(responder, RESPONDER_MISLED))
		keel_object_event(obj, KEEL_EVENT_QP_REQUEST_ERROR);
	else if (responder || (requester && !is_among(requester, REQUESTER_COMPLETED)))
		keel_object_event(obj, KEEL_EVENT_QP_FATAL);

	if (qp->base.config.srq)
		keel_object_event(obj, KEEL_EVENT_QP_LAST_WQE);
	if (bc_qp_is_kernels(qp))
		bc_ledgers_fail(&qp->ledgers);
}

static void tell(struct bc_device *dev, enum keel_object_type type, u32 id, handler *handle,
		 const struct bc_notice *notice)
{
	struct keel_object *obj = keel_object_enter(&dev->base, type, id);

	if (obj) {
		handle(obj, notice);
		keel_object_leave(obj);
	}
}

void bc_on_notice(struct bc_notifier *notifier, const struct bc_notice *notice)
{
	struct bc_device *dev = container_of(notifier->data, struct bc_device, engine);
	u8 type = notice->type & BC_NOTICE_TYPE;

	if (type == BC_NOTICE_CQ)
		tell(dev, KEEL_OBJECT_CQ, le32_to_cpu(notice->number), on_completion, notice);
	else if (type == BC_NOTICE_SRQ)
		tell(dev, KEEL_OBJECT_SRQ, le32_to_cpu(notice->number), on_limit, notice);
}

/* These share a ring with the replies, so none about a number comes after it is given out anew. */
void bc_on_event(struct bc_channel *channel, const struct bc_notice *notice)
{
	struct bc_device *dev = container_of(channel, struct bc_device, engine.channel);
	bool of_queue = (notice->type & BC_NOTICE_TYPE) == BC_NOTICE_REPLY;
	u32 number = le32_to_cpu(notice->number);

	if (of_queue && notice->event == BC_EVENT_QP_ERROR)
		tell(dev, KEEL_OBJECT_QP,
		     number == READ_ONCE(dev->gsi_number) ? KEEL_GSI_QPN : number, on_qp_error,
		     notice);
	else if (of_queue && notice->event == BC_EVENT_CQ_ERROR)
		tell(dev, KEEL_OBJECT_CQ, xa_to_value(xa_load(&dev->cq_ids, number)), on_cq_error,
		     notice);
	else
		dev_warn_ratelimited(dev->base.parent, "the firmware reports the event %#x of type %#x\n",
				     notice->event, notice->type);
}
