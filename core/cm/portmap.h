/* SPDX-License-Identifier: GPL-2.0 */
/* The iWARP port mapper as netlink sees it. Each namespace has its own, and its own daemon. */
#ifndef _KEEL_CM_PORTMAP_H
#define _KEEL_CM_PORTMAP_H

#include <keel/addr.h>

/* A message for the daemon. */
struct keel_portmap_request {
	u8 op;				/* RDMA_NL_IWPM_* */
	u32 sequence;
	struct keel_endpoint local;
	struct keel_endpoint other;	/* the peer in a query, the mapped address in a replay */
	bool no_port;			/* the daemon is not to bind one */
};

struct keel_portmap_daemon {
	struct net *net;
	u32 portid;
	u16 version;
	/* Never waits. */
	int (*send)(const struct keel_portmap_daemon *daemon,
		    const struct keel_portmap_request *request);
};

/* A connection's addresses as programs name them, and as the wire has them. */
struct keel_portmap_addresses {
	struct keel_endpoint local;
	struct keel_endpoint peer;
	struct keel_endpoint mapped_local;
	struct keel_endpoint mapped_peer;
};

/* Replaces the namespace's daemon, and replays the mappings. Returns how many were sent. */
u32 keel_portmap_adopt(const struct keel_portmap_daemon *daemon);
void keel_portmap_lose(struct net *net, u32 portid);

int keel_portmap_answer(struct net *net, u32 sequence, u8 op,
			const struct keel_portmap_addresses *addresses, u16 error);
int keel_portmap_announce(struct net *net, const struct keel_portmap_addresses *addresses);

/* One mapping, or one entry of the remote-info table. A port of 0 means no such address. */
struct keel_portmap_entry {
	enum keel_portmap_kind kind;
	struct keel_portmap_addresses addresses;
};

struct keel_portmap_status {
	u16 version;			/* of the daemon, or 0 if there is none */
	u64 counters[KEEL_PORTMAP_COUNTERS];
};

void keel_portmap_status(struct net *net, struct keel_portmap_status *status);
/* Calls @put for each entry after *@position, moving that on, until one fails. */
int keel_portmap_list(struct net *net, u64 *position,
		      int (*put)(const struct keel_portmap_entry *entry, void *data), void *data);

int keel_portmap_init(void);
void keel_portmap_exit(void);

#endif
