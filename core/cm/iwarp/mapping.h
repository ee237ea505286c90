/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The port mapper as the iWARP transport sees it.
 *
 * Each namespace has a mutex for its mappings, which nests inside an id's. A mapping's
 * addresses, asking and reserved are written under both, so its id may read them at any time.
 */
#ifndef _KEEL_CM_IWARP_MAPPING_H
#define _KEEL_CM_IWARP_MAPPING_H

#include <keel/stream.h>

#include "cm/portmap.h"

struct mapping {
	/* The owner gives these, of the addresses only local and peer. */
	struct keel_cm_id *id;
	struct keel_portmap_addresses addresses;
	bool listens;
	bool wants_port;
	/* With both locks held. Also called if the request failed, or never will be answered. */
	void (*answered)(struct mapping *mapping);

	struct portmap *map;		/* holds its namespace; NULL unless the mapping is open */
	u32 sequence;			/* 0 if it was never open */
	bool asking;
	bool registered;		/* the daemon has it, or will when it reads on */
	bool reserved;			/* it has bound mapped_local.port for us */
	struct list_head listener_node;
	struct list_head announced;	/* a listener's entries in the remote-info table */
};

int mapping_open(struct mapping *mapping);
void mapping_give_up(struct mapping *mapping);
void mapping_close(struct mapping *mapping);

bool mapping_peer_is_silent(const struct mapping *mapping);
bool mapping_find_peer(struct net *net, u32 listener, struct keel_stream *stream);
bool mapping_expects_peers(const struct mapping *listener);
void mapping_count_miss(struct mapping *listener);

#endif
