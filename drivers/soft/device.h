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

/* No region or window has the index 0. */
#define SOFT_LOCAL_DMA_LKEY 0xda

/* The packets that the port counters need beyond a provider's own list. */
struct soft_traffic {
	u64 sent_unicast;
	u64 received_unicast;
	u64 sent_multicast;
	u64 received_multicast;
};

struct soft_device {
	struct keel_device base;
	u64 __percpu *counters;
	struct soft_traffic __percpu *traffic;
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

static inline void soft_count_many(const struct keel_device *dev, unsigned int counter, u32 amount)
{
	this_cpu_add(to_soft_device(dev)->counters[counter], amount);
}

static inline void soft_count(const struct keel_device *dev, unsigned int counter)
{
	soft_count_many(dev, counter, 1);
}

/* @size is that of a structure that starts with the struct soft_device. */
struct keel_device *soft_device_alloc(size_t size, const struct keel_device_ops *ops,
				      const struct keel_device_attr *attr,
				      const struct net_device *netdev, const char *description);
void soft_device_release(struct keel_device *dev);
void soft_sum_counters(const u64 __percpu *counters, unsigned int count, u64 *values);
void soft_read_counters(struct keel_device *dev, u64 *values);
u64 soft_read_counter(struct keel_device *dev, unsigned int counter);
struct soft_traffic soft_read_traffic(struct keel_device *dev);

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
