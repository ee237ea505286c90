// SPDX-License-Identifier: GPL-2.0
/* Moving a client's QP as its connection needs. The id keeps no pointer to the QP. */

#include "id.h"

/**
 * keel_cm_qp_attr() - what keel_qp_modify() needs for one step of an id's QP
 * @id: an id that has a device
 * @state: INIT, RTR or RTS
 * @attr: the attributes
 * @mask: which of them are set; 0 if the step is not the client's to take
 *
 * Return: 0 or a refusal.
 */
int keel_cm_qp_attr(struct keel_cm_id *id, enum keel_qp_state state, struct keel_qp_attr *attr,
		    u32 *mask)
{
	guard(cm_id)(id);
	if (state < KEEL_QP_INIT || state > KEEL_QP_RTS)
		return keel_refuse(-EINVAL, "an id has no attributes for %s",
				   keel_qp_state_name(state));
	if (!id->device)
		return cm_refuse_state(id, "describe a QP without a device");
	*attr = (struct keel_qp_attr){ .state = state };
	return id->device->transport->qp_attr(id, attr, mask);
}
EXPORT_SYMBOL_GPL(keel_cm_qp_attr);

/* The id is not locked while the QP moves, as that may wait for a neighbour. */
static int move_qp(struct keel_cm_id *id, struct keel_qp *qp, enum keel_qp_state state)
{
	struct keel_qp_attr attr;
	u32 mask;
	int err = keel_cm_qp_attr(id, state, &attr, &mask);

	return err || !mask ? err : keel_qp_modify(qp, &attr, mask);
}

/**
 * keel_cm_init_qp() - move a new QP to INIT, where receives can be posted
 * @id: an id that has a device
 * @qp: a QP of that device
 *
 * Return: 0 or a refusal.
 */
int keel_cm_init_qp(struct keel_cm_id *id, struct keel_qp *qp)
{
	return move_qp(id, qp, KEEL_QP_INIT);
}
EXPORT_SYMBOL_GPL(keel_cm_init_qp);

/**
 * keel_cm_ready_qp() - connect a QP to the peer's, before keel_cm_accept()
 * @id: an id that has had a request or a response, or a datagram id that has a device
 * @qp: its QP, in RESET or INIT
 *
 * INIT is entered again, since only the peer's message has said whether it will read.
 *
 * Return: 0 or a refusal.
 */
int keel_cm_ready_qp(struct keel_cm_id *id, struct keel_qp *qp)
{
	return move_qp(id, qp, KEEL_QP_INIT) ?: move_qp(id, qp, KEEL_QP_RTR) ?:
	       move_qp(id, qp, KEEL_QP_RTS);
}
EXPORT_SYMBOL_GPL(keel_cm_ready_qp);
