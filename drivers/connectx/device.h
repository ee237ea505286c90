/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_DEVICE_H
#define _CX_DEVICE_H

#include "counter.h"
#include "resource.h"

struct cx_device {
	struct keel_device base;
	struct cx_function *function;
	struct mlx5_core_dev *mdev;
	struct notifier_block event_notifier;
	struct xarray srq_ids;		/* by the card's number; read in interrupts */
	struct xarray kernel_qps;	/* likewise; its lock nests outside a work queue's */
	struct cx_counters counters;
	atomic_t next_key;
	atomic_t next_port;		/* where a new context starts to take the ports in turn */
	u8 lag_ports;			/* that QPs are spread over, or 0 to leave it to the card */
	u8 umr_fence;			/* that a registration needs */
	__be32 end_key;			/* ends a scatter list that is shorter than its room */
	bool blue_flame;		/* requests can be written straight to a doorbell page */

	/* What cx_device_add() has acquired so far. */
	bool roce_on;
	bool loopback_on;
	bool vport_lag_on;
	bool demux_on;
	struct mlx5_flow_table *demux;
	struct cx_umr *umr;		/* NULL if the card cannot load a list of pages that way */
	struct mlx5_sq_bfreg doorbell;	/* the kernel's; in no page that a process has */
	struct cx_resource *xrc_domain;	/* every QP names one, if the card has them */
	struct cx_resource *idle_pd;
	struct cx_resource *idle_srq;	/* never posted to: a QP with no SRQ names this one */
};

static inline struct cx_device *to_cx_device(struct keel_device *dev)
{
	return container_of(dev, struct cx_device, base);
}

static inline struct cx_device *cx_device_of(const struct keel_object *obj)
{
	return to_cx_device(obj->dev);
}

/* Starts the resource behind an object. */
static inline int cx_resource_for(const struct keel_object *obj, enum cx_kind kind,
				  struct cx_resource **resource)
{
	return cx_resource_alloc(cx_device_of(obj)->function, kind, obj->ctx->obj.id, resource);
}

struct cx_device *cx_device_add(struct cx_function *function, struct net_device *netdev);

#endif
