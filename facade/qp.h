/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_QP_H
#define _FACADE_QP_H

#include "event.h"

/**
 * struct facade_qp - a queue pair
 * @ib: what the consumer gets; it is also the data of the Keel QP's callbacks
 * @keel: the QP behind it
 * @events: its asynchronous events
 * @lock: keeps @keel from being destroyed while its connection's id is moving it
 * @destroyed: the consumer has destroyed it
 * @ref: the consumer's, and that of the id
 * @rcu: a consumer that has just polled a completion may still follow it to here
 *
 * Consumers destroy a QP and its id in either order, mostly without telling the id. So the
 * id counts a reference, and finds out under @lock whether there still is a QP to move.
 */
struct facade_qp {
	struct ib_qp ib;
	struct keel_qp *keel;
	struct facade_events events;
	struct mutex lock;	/* see above */
	bool destroyed;
	struct kref ref;
	struct rcu_head rcu;
};

static inline struct facade_qp *to_facade_qp(const struct ib_qp *ib)
{
	return container_of(ib, struct facade_qp, ib);
}

int facade_qp_modify(struct facade_qp *qp, const struct keel_qp_attr *attr, u32 mask);
void facade_qp_put(struct facade_qp *qp);

#endif
