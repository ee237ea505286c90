// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */

#include "pd.h"
#include "srq.h"

static void facade_srq_event(struct keel_object *obj, enum keel_event event)
{
	struct facade_srq *srq = obj->callbacks.data;

	facade_events_post(&srq->events, event);
}

/* It is one of the device's operations because consumers look there to see if it has SRQs. */
int facade_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	const struct keel_srq_attr attr = { init->attr.max_wr, init->attr.max_sge };
	struct facade_srq *srq = to_facade_srq(ib);

	if (init->srq_type != IB_SRQT_BASIC)
		return keel_refuse(-EOPNOTSUPP, "%s has no SRQs for XRC or tag matching",
				   ib->device->name);
	srq->keel = keel_srq_create(keel_pd_of(ib->pd), &attr, &(struct keel_callbacks){
		.event = facade_srq_event, .data = srq,
	});
	if (IS_ERR(srq->keel))
		return PTR_ERR(srq->keel);
	init->attr.max_wr = srq->keel->attr.max_wr;
	init->attr.max_sge = srq->keel->attr.max_sge;
	ib->res.id = srq->keel->obj.id;
	return 0;
}

struct ib_srq *ib_create_srq_user(struct ib_pd *pd, struct ib_srq_init_attr *init,
				  struct ib_usrq_object *uobject, struct ib_udata *udata)
{
	struct facade_srq *srq __free(kfree) = kzalloc(sizeof(*srq), GFP_KERNEL);
	int err;

	if (!srq)
		return ERR_PTR(-ENOMEM);
	srq->ib.device = pd->device;
	srq->ib.pd = pd;
	srq->ib.srq_context = init->srq_context;
	facade_events_init(&srq->events, &(struct ib_event){ pd->device, .element.srq = &srq->ib },
			   init->event_handler, init->srq_context);
	err = facade_create_srq(&srq->ib, init, udata);
	return err ? ERR_PTR(err) : &no_free_ptr(srq)->ib;
}

int ib_destroy_srq_user(struct ib_srq *ib, struct ib_udata *udata)
{
	struct facade_srq *srq = to_facade_srq(ib);
	int err = keel_srq_destroy(srq->keel);

	if (err)
		return err;
	facade_events_stop(&srq->events);
	kfree(srq);
	return 0;
}
