// SPDX-License-Identifier: GPL-2.0
/* The card's events for QPs and SRQs, and its death. They are atomic. A CQ's are in cq.c. */

#include "event.h"
#include "flush.h"

static const struct translation {
	u8 type;
	enum keel_object_type object;
	enum keel_event event;
} translations[] = {
	{ MLX5_EVENT_TYPE_COMM_EST,		KEEL_OBJECT_QP,	 KEEL_EVENT_QP_ESTABLISHED },
	{ MLX5_EVENT_TYPE_SRQ_LAST_WQE,		KEEL_OBJECT_QP,	 KEEL_EVENT_QP_LAST_WQE },
	{ MLX5_EVENT_TYPE_WQ_CATAS_ERROR,	KEEL_OBJECT_QP,	 KEEL_EVENT_QP_FATAL },
	{ MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR,	KEEL_OBJECT_QP,	 KEEL_EVENT_QP_REQUEST_ERROR },
	{ MLX5_EVENT_TYPE_WQ_ACCESS_ERROR,	KEEL_OBJECT_QP,	 KEEL_EVENT_QP_ACCESS_ERROR },
	{ MLX5_EVENT_TYPE_SRQ_RQ_LIMIT,		KEEL_OBJECT_SRQ, KEEL_EVENT_SRQ_LIMIT },
	{ MLX5_EVENT_TYPE_SRQ_CATAS_ERROR,	KEEL_OBJECT_SRQ, KEEL_EVENT_SRQ_ERROR },
};

/* 0, which no object has, if the event is about a queue that is not ours. */
static u32 id_of(struct cx_device *dev, enum keel_object_type object,
		 const struct mlx5_eqe_qp_srq *about)
{
	u32 number = be32_to_cpu(about->qp_srq_n) & CX_NUMBER_MASK;

	if (object == KEEL_OBJECT_SRQ)
		return xa_to_value(xa_load(&dev->srq_ids, number));
	/* The netdev's queues have the same events, and numbers of their own. */
	return about->type == MLX5_EVENT_QUEUE_TYPE_QP ? number : 0;
}

static void deliver(struct cx_device *dev, const struct translation *row,
		    const struct mlx5_eqe *eqe)
{
	struct keel_object *obj = keel_object_enter(&dev->base, row->object,
						    id_of(dev, row->object, &eqe->data.qp_srq));

	if (!obj)
		return;
	if (row->event == KEEL_EVENT_SRQ_LIMIT)
		WRITE_ONCE(container_of(obj, struct keel_srq, obj)->attr.limit, 0);
	keel_object_event(obj, row->event);
	/* Last, so that the owner has had the event when its drain returns. */
	if (row->event == KEEL_EVENT_QP_LAST_WQE)
		WRITE_ONCE(container_of(obj, struct cx_qp, base.obj)->has_left_srq, true);
	keel_object_leave(obj);
}

static int cx_async_event(struct notifier_block *block, unsigned long type, void *eqe)
{
	struct cx_device *dev = container_of(block, struct cx_device, event_notifier);

	if (type == MLX5_DEV_EVENT_SYS_ERROR) {
		/* A PCIe error that is not fatal raises this too, and the firmware then works. */
		cx_flush_if_dead(dev);
		return NOTIFY_OK;
	}
	for (size_t i = 0; i < ARRAY_SIZE(translations); i++) {
		if (translations[i].type == type) {
			deliver(dev, &translations[i], eqe);
			return NOTIFY_OK;
		}
	}
	return NOTIFY_DONE;
}

void cx_events_start(struct cx_device *dev)
{
	dev->event_notifier.notifier_call = cx_async_event;
	mlx5_notifier_register(dev->mdev, &dev->event_notifier);
}

/* No call is running when this returns. */
void cx_events_stop(struct cx_device *dev)
{
	mlx5_notifier_unregister(dev->mdev, &dev->event_notifier);
}
