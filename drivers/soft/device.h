/* SPDX-License-Identifier: GPL-2.0 */
/* What the devices of the software providers have in common. */
#ifndef _KEEL_SOFT_DEVICE_H
#define _KEEL_SOFT_DEVICE_H

#include <keel/provider.h>

/* A key is a 24-bit index into this table, and 8 bits that must match too. */
struct soft_keys {
	struct xarray by_index;
	u32 next_index;
};

struct soft_device {
	struct keel_device base;
	u64 __percpu *counters;
	struct soft_keys keys;
};

static inline struct soft_device *to_soft_device(const struct keel_device *dev)
{
	return container_of(dev, struct soft_device, base);
}

static inline struct soft_keys *soft_keys_of(const struct keel_object *obj)
{
	return &to_soft_device(obj->dev)->keys;
}

static inline void soft_count(const struct keel_device *dev, unsigned int counter)
{
	this_cpu_inc(to_soft_device(dev)->counters[counter]);
}

/* @size is that of a structure that starts with the struct soft_device. */
struct keel_device *soft_device_alloc(size_t size, const struct keel_device_ops *ops,
				      const struct keel_device_attr *attr,
				      const struct net_device *netdev, const char *description);
void soft_device_release(struct keel_device *dev);
void soft_read_counters(struct keel_device *dev, u64 *values);

/* Tells the QP's owner why a completion or an event reports an error. */
#define soft_qp_explain(qp, err, fmt, ...)						\
({											\
	const struct keel_object *__obj = &(qp)->obj;					\
											\
	keel_record_refusal(&__obj->owner, err, "QP %u of %s: " fmt, __obj->id,		\
			    __obj->dev->name, ##__VA_ARGS__);				\
})

bool soft_receive_fits(const struct keel_qp *qp, u64 length, u64 capacity);
void soft_cq_overran(struct keel_cq *cq, bool *reported);

#endif
