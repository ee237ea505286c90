// SPDX-License-Identifier: GPL-2.0
/*
 * Which of the card's queue counters a QP counts in.
 *
 * The card takes that when a QP leaves RESET, and otherwise only in RTS. So a QP may go on counting
 * in the set that it was bound to before, and keeps that set's counters alive until it has moved.
 */

#include "counter_set.h"

struct cx_counter_set {
	struct keel_counter_set base;
	struct cx_queue_counters *counters;
};

static struct cx_counter_set *to_cx_set(struct keel_counter_set *set)
{
	return container_of(set, struct cx_counter_set, base);
}

static int cx_set_create(struct keel_counter_set *set)
{
	struct cx_queue_counters *counters = cx_queue_counters_create(to_cx_device(set->dev));

	set->counter_count = CX_QUEUE_COUNTERS;
	to_cx_set(set)->counters = counters;
	return PTR_ERR_OR_ZERO(counters);
}

static void cx_set_destroy(struct keel_counter_set *set)
{
	cx_queue_counters_put(to_cx_device(set->dev), to_cx_set(set)->counters);
}

static void cx_set_read(struct keel_counter_set *set, u64 *values)
{
	cx_queue_counters_read(to_cx_device(set->dev), to_cx_set(set)->counters, values);
}

/* The number to give the card, which is 0 if it has no such counters. */
u32 cx_qp_wanted_counters(const struct cx_qp *qp)
{
	const struct cx_queue_counters *counters =
		qp->bound_to ?: cx_device_of(&qp->base.obj)->counters.common;

	return counters ? counters->resource->number : 0;
}

/* The card has taken cx_qp_wanted_counters(). */
void cx_qp_counters_changed(struct cx_qp *qp)
{
	if (qp->bound_to)
		refcount_inc(&qp->bound_to->users);
	cx_queue_counters_put(cx_device_of(&qp->base.obj), qp->counts_in);
	qp->counts_in = qp->bound_to;
}

/* Moves the QP if it can be moved now. */
int cx_qp_follow_binding(struct cx_qp *qp)
{
	struct cx_device *dev = cx_device_of(&qp->base.obj);
	u32 in[MLX5_ST_SZ_DW(rts2rts_qp_in)] = {};
	int err;

	if (qp->counts_in == qp->bound_to || qp->base.attr.state != KEEL_QP_RTS)
		return 0;
	MLX5_SET(rts2rts_qp_in, in, opcode, MLX5_CMD_OP_RTS2RTS_QP);
	MLX5_SET(rts2rts_qp_in, in, qpn, qp->resource->number);
	MLX5_SET(rts2rts_qp_in, in, opt_param_mask, MLX5_QP_OPTPAR_COUNTER_SET_ID);
	MLX5_SET(rts2rts_qp_in, in, qpc.counter_set_id, cx_qp_wanted_counters(qp));
	err = mlx5_cmd_exec_in(dev->mdev, rts2rts_qp, in);
	if (!err)
		cx_qp_counters_changed(qp);
	return cx_explain(dev->function, err, "change", "a QP's counters");
}

static int cx_set_bind(struct keel_qp *base, struct keel_counter_set *set)
{
	struct cx_qp *qp = to_cx_qp(base);
	struct cx_queue_counters *old = qp->bound_to;
	struct keel_qp_attr now = base->attr;
	int err;

	if (now.state != KEEL_QP_RESET &&
	    !cx_cap(qp->resource->function, rts2rts_qp_counters_set_id))
		return keel_refuse(-EOPNOTSUPP, "the firmware of %s binds a QP only in RESET",
				   base->obj.dev->name);
	/* The card may have failed the QP without telling. */
	base->ops->query(base, &now);
	qp->bound_to = set ? to_cx_set(set)->counters : NULL;
	err = cx_qp_follow_binding(qp);
	if (err)
		qp->bound_to = old;
	return err;
}

const struct keel_counter_set_ops cx_counter_set_ops = {
	.size		= sizeof(struct cx_counter_set),
	.create		= cx_set_create,
	.destroy	= cx_set_destroy,
	.read		= cx_set_read,
	.bind		= cx_set_bind,
};
