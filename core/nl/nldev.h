/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_NLDEV_H
#define _KEEL_NL_NLDEV_H

#include <linux/pid_namespace.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "base/subsystem.h"
#include "base/device.h"
#include "cm/user.h"

/* The highest that we read. Newer tools send higher ones, which are passed over. */
#define NLDEV_LAST_ATTR RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE

/* One request, or one buffer of a dump. Handlers run under keel_devices_lock. */
struct nldev_request {
	const struct sk_buff *skb;
	const struct nlmsghdr *header;
	struct net *net;
	struct nlattr *attr[NLDEV_LAST_ATTR + 1];
	const struct nldev_command *command;
	const struct nldev_resource *resource;	/* the command's, unless its handler chooses */
	struct keel_device *dev;	/* NULL if none is named */
	struct sk_buff *reply;		/* with a message begun, which names dev */
	unsigned long *cursor;		/* in a dump: the id to resume at */
};

typedef int nldev_handler(struct nldev_request *request);

enum nldev_needs {
	NLDEV_DEVICE	= BIT(0),
	NLDEV_PORT	= BIT(1),
	NLDEV_ADMIN	= BIT(2),	/* CAP_NET_ADMIN, the lock for writing, and no reply */
	NLDEV_TRUST	= BIT(3),	/* only CAP_NET_ADMIN */
};

struct nldev_command {
	nldev_handler *run;
	u32 needs;
	/*
	 * Fills a message for one device. Returns 0 when the device is done, -EMSGSIZE
	 * if nothing fitted, NLDEV_MORE to be called again and NLDEV_NOTHING to send none.
	 */
	nldev_handler *dump;
	nldev_handler *prepare;		/* before the lock */
	const struct nldev_resource *resource;
};

enum { NLDEV_MORE = 1, NLDEV_NOTHING };

extern unsigned int keel_nl_socket_id;

struct sock *keel_nl_socket(const struct net *net);
int keel_nl_explain(struct netlink_ext_ack *extack, u64 since, int err);
int keel_nl_put_endpoint(struct sk_buff *skb, int type, const struct keel_endpoint *endpoint);
int iwpm_receive(struct sk_buff *skb, struct nlmsghdr *header);
int nldev_receive(struct sk_buff *skb, struct nlmsghdr *header);
int nldev_put_device(struct sk_buff *skb, const struct keel_device *dev);
int nldev_put_port(struct sk_buff *skb, const struct keel_device *dev, const struct net *net);

/* The pid by which the reader knows @owner: 0 for the kernel, -1 if it must not see it. */
static inline pid_t keel_nl_visible_pid(const struct keel_owner *owner)
{
	if (!owner->pid)
		return task_active_pid_ns(current) == &init_pid_ns ? 0 : -1;
	return pid_vnr(owner->pid) ?: -1;
}

/* As nla_put(), for at most four bytes, but inline: a dump has a dozen of these for each QP. */
static __always_inline int nldev_put_small(struct sk_buff *skb, int type, const void *value,
					   size_t size)
{
	struct {
		struct nlattr header;
		u32 payload;
	} *attr;

	if (skb_tailroom(skb) < (int)sizeof(*attr))
		return -EMSGSIZE;
	attr = __skb_put(skb, sizeof(*attr));
	*attr = (typeof(*attr)){ { NLA_HDRLEN + size, type } };
	memcpy(&attr->payload, value, size);
	return 0;
}

static inline int nldev_put_u8(struct sk_buff *skb, int type, u8 value)
{
	return nldev_put_small(skb, type, &value, sizeof(value));
}

static inline int nldev_put_u32(struct sk_buff *skb, int type, u32 value)
{
	return nldev_put_small(skb, type, &value, sizeof(value));
}

static inline int nldev_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RDMA_NLDEV_ATTR_PAD);
}

nldev_handler nldev_get_device, nldev_set_device, nldev_get_port, nldev_get_chardev;
nldev_handler nldev_load_link_type, nldev_add_link, nldev_delete_link;
nldev_handler nldev_get_system, nldev_set_system;
nldev_handler nldev_get_summary, nldev_get_resource, nldev_dump_resources;
nldev_handler nldev_get_counters, nldev_dump_counters, nldev_get_counter_status;
nldev_handler nldev_set_counters, nldev_unbind_counters;

extern const struct nldev_resource nldev_qps, nldev_cm_ids, nldev_cqs, nldev_mrs, nldev_pds,
				   nldev_contexts, nldev_srqs;
extern struct keel_subsystem nldev_monitor;

#endif
