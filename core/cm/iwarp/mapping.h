/* SPDX-License-Identifier: GPL-2.0 */
/* The port mapper as the iWARP transport sees it. All under cm_lock. */
#ifndef _KEEL_CM_IWARP_MAPPING_H
#define _KEEL_CM_IWARP_MAPPING_H

#include "cm/portmap.h"

struct mapping {
	/* The owner gives these, of the addresses only local and peer. */
	struct keel_portmap_addresses addresses;
	bool listens;
	bool wants_port;
	void (*answered)(struct mapping *mapping);	/* also if it failed, or never will be */

	struct portmap *map;		/* holds its namespace; NULL unless the mapping is open */
	u32 sequence;
	bool asking;
	bool registered;		/* the daemon has it, or will when it reads on */
	bool reserved;			/* it has bound mapped_local.port for us */
	struct list_head listener_node;
	struct list_head announced;	/* a listener's entries in the remote-info table */
};

int mapping_open(struct mapping *mapping, struct net *net, int vrf);
void mapping_give_up(struct mapping *mapping);
void mapping_close(struct mapping *mapping);

bool mapping_peer_is_silent(const struct mapping *mapping);
bool mapping_take_peer(struct mapping *listener, const struct keel_endpoint *mapped_peer,
		       struct keel_endpoint *actual);
bool mapping_expects_peers(const struct mapping *listener);
void mapping_count_miss(struct mapping *listener);

#endif
