/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /dev/infiniband/umadN lets programs send and receive MADs on a RoCE port's QP 1.
 *
 * One mutex, umad_lock, guards every port's files and agents, and their packets. It is
 * dropped for sending, and the connection manager's own messages never take it.
 */
#ifndef _KEEL_UMAD_FILE_H
#define _KEEL_UMAD_FILE_H

#include <linux/cdev.h>
#include <rdma/ib_user_mad.h>

#include "cm/mad.h"

#define UMAD_FILE_AGENTS	32
#define UMAD_METHODS		128

extern struct mutex umad_lock;
extern const struct file_operations umad_fops;

struct umad_port {
	struct device node;
	struct cdev cdev;
	struct keel_device *dev;
	struct keel_gate gate;		/* around sending; it closes when the device goes */
	struct list_head files;
	struct xarray agents;		/* by number */
	u32 next_agent;
};

/* The requests that an agent serves. With no methods it gets only the responses to its own. */
struct umad_service {
	u8 class;
	u8 class_version;
	bool wants_rmpp;		/* done for it by the kernel */
	u32 oui;			/* 0, but in a vendor's class */
	DECLARE_BITMAP(methods, UMAD_METHODS);
};

struct umad_agent {
	struct umad_file *file;
	u32 id;				/* in its file */
	u32 number;			/* in its port, and the upper half of its transactions */
	struct umad_service service;
};

struct umad_file {
	struct umad_port *port;
	struct net *net;		/* only its GIDs send and receive for this file */
	kuid_t uid;			/* of its opener, who hears why a MAD is dropped */
	struct mem_cgroup *memcg;	/* of its opener, for what is unread */
	struct list_head node;
	struct umad_agent *agents[UMAD_FILE_AGENTS];
	bool has_pkey_index;		/* so its headers are the longer ones */
	bool has_registered;		/* an agent; has_pkey_index is fixed from then on */

	struct list_head unread;
	unsigned int unread_count;
	wait_queue_head_t readers;

	struct list_head awaiting;	/* sent packets that want a response, by deadline */
	unsigned int awaiting_count;
	struct delayed_work timeout_work;
};

struct umad_packet {
	struct list_head node;
	struct ib_user_mad_hdr header;
	struct keel_mad mad;
	unsigned int length;		/* of the MAD, as read() gives it */

	/* While it awaits a response. */
	struct keel_path path;
	unsigned long deadline;
	u32 retries_left;
};

static inline bool umad_is_vendor_class(u8 class)
{
	return class >= 0x30 && class <= 0x4f;
}

/* Subnet administration, device management and administration, boot information, and vendors. */
static inline bool umad_class_has_rmpp(u8 class)
{
	return class == 0x03 || class == 0x06 || class == 0x10 || class == 0x12 ||
	       umad_is_vendor_class(class);
}

static inline int umad_refuse_gone(const struct umad_port *port, int err)
{
	return keel_refuse(err, "%s has been removed", port->dev->name);
}

/* agent.c. All under umad_lock. */
int umad_agent_add(struct umad_file *file, const struct umad_service *service);
void umad_agent_remove(struct umad_agent *agent);
void umad_agents_remove(struct umad_file *file);

/* packet.c */
int umad_send(struct umad_file *file, struct umad_packet *packet);
bool umad_deliver(struct umad_port *port, const struct keel_mad_source *from,
		  const struct keel_mad *mad);
void umad_timeout_work(struct work_struct *work);
void umad_stop_awaiting(struct umad_agent *agent);
struct umad_agent *umad_agent_serving(struct umad_port *port, u64 net_cookie,
				      const struct umad_service *wanted);

#endif
