// SPDX-License-Identifier: GPL-2.0

#include <linux/etherdevice.h>
#include <net/addrconf.h>
#include <keel/xarray.h>

#include "device.h"

/*
 * A locally administered OUI. Some programs take 0 or 0xffffff to mean the
 * in-tree rxe, and then do not wait for the last-WQE event.
 */
#define VENDOR_ID 0x024b4c

#define MAX_FAST_PAGES 65536

struct keel_device *soft_device_alloc(size_t size, const struct keel_device_ops *ops,
				      const struct keel_device_attr *attr,
				      const struct net_device *netdev, const char *description)
{
	struct keel_device *base = keel_device_alloc(size, ops);
	u8 mac[ETH_ALEN] __aligned(2);
	struct soft_device *dev;

	if (!base)
		return ERR_PTR(-ENOMEM);
	dev = to_soft_device(base);
	dev->counters = __alloc_percpu(ops->counter_count * sizeof(u64), sizeof(u64));
	dev->traffic = alloc_percpu(struct soft_traffic);
	if (!dev->counters || !dev->traffic) {
		free_percpu(dev->counters);
		free_percpu(dev->traffic);
		keel_device_put(base);
		return ERR_PTR(-ENOMEM);
	}
	xa_init_flags(&dev->keys.by_index, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

	base->attr = *attr;
	base->attr.vendor_id = VENDOR_ID;
	base->attr.gid_count = KEEL_MAX_GIDS;
	base->attr.vector_count = num_possible_cpus();
	base->attr.follows_paths = true;
	base->attr.max_fast_pages = MAX_FAST_PAGES;
	base->attr.local_dma_lkey = SOFT_LOCAL_DMA_LKEY;
	strscpy(base->attr.hw_rev, "0");
	strscpy(base->description, description);

	/* A tunnel has no MAC, and the loopback interface of every host has the MAC 0. */
	ether_addr_copy(mac, netdev->dev_addr);
	if (netdev->addr_len != ETH_ALEN || is_zero_ether_addr(mac))
		eth_random_addr(mac);
	addrconf_addr_eui48((u8 *)&base->attr.guid, mac);
	return base;
}
EXPORT_SYMBOL_GPL(soft_device_alloc);

void soft_device_release(struct keel_device *dev)
{
	keel_xa_finish(&to_soft_device(dev)->keys.by_index);
	free_percpu(to_soft_device(dev)->counters);
	free_percpu(to_soft_device(dev)->traffic);
}
EXPORT_SYMBOL_GPL(soft_device_release);

void soft_sum_counters(const u64 __percpu *counters, unsigned int count, u64 *values)
{
	int cpu;

	memset(values, 0, count * sizeof(*values));
	for_each_possible_cpu(cpu) {
		for (unsigned int i = 0; i < count; i++)
			values[i] += READ_ONCE(per_cpu_ptr(counters, cpu)[i]);
	}
}

void soft_read_counters(struct keel_device *dev, u64 *values)
{
	soft_sum_counters(to_soft_device(dev)->counters, dev->ops->counter_count, values);
}
EXPORT_SYMBOL_GPL(soft_read_counters);

u64 soft_read_counter(struct keel_device *dev, unsigned int counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(to_soft_device(dev)->counters, cpu)[counter]);
	return sum;
}
EXPORT_SYMBOL_GPL(soft_read_counter);

struct soft_traffic soft_read_traffic(struct keel_device *dev)
{
	struct soft_traffic sum = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct soft_traffic *part = per_cpu_ptr(to_soft_device(dev)->traffic, cpu);

		sum.sent_unicast += READ_ONCE(part->sent_unicast);
		sum.received_unicast += READ_ONCE(part->received_unicast);
		sum.sent_multicast += READ_ONCE(part->sent_multicast);
		sum.received_multicast += READ_ONCE(part->received_multicast);
	}
	return sum;
}
EXPORT_SYMBOL_GPL(soft_read_traffic);

/* @length is of the message so far. */
bool soft_receive_fits(const struct keel_qp *qp, u64 length, u64 capacity)
{
	if (length <= min_t(u64, capacity, qp->obj.dev->attr.max_message_size))
		return true;
	soft_qp_explain(qp, -EMSGSIZE, "a message of %llu bytes or more met a receive of %llu",
			length, capacity);
	return false;
}
EXPORT_SYMBOL_GPL(soft_receive_fits);

/* Its owner hears of it once. */
void soft_cq_overran(struct keel_cq *cq, bool *reported)
{
	if (*reported)
		return;
	*reported = true;
	keel_record_refusal(&cq->obj.owner, -EOVERFLOW, "CQ %u of %s overran its %u entries",
			    cq->obj.id, cq->obj.dev->name, cq->entries);
	keel_object_event(&cq->obj, KEEL_EVENT_CQ_ERROR);
}
EXPORT_SYMBOL_GPL(soft_cq_overran);
