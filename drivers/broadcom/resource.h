/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_RESOURCE_H
#define _BC_RESOURCE_H

#include <linux/idr.h>

#include "card/deferred.h"
#include "channel.h"

/* The last two are only numbers, which we give out ourselves. */
enum bc_kind { BC_QP, BC_CQ, BC_SRQ, BC_KEY, BC_FAST_KEY, BC_AH, BC_GID, BC_PD, BC_PAGE };

/* The other resources that a resource refers to, and so holds a reference on. */
enum bc_need {
	BC_NEEDS_PAGE, BC_NEEDS_PD, BC_NEEDS_SEND_CQ, BC_NEEDS_RECV_CQ, BC_NEEDS_SRQ, BC_NEEDS_GID,
	BC_NEEDS
};

/* Only a QP has more than the first. */
enum bc_buffer { BC_MAIN, BC_RECEIVES, BC_READS_OUT, BC_READS_IN, BC_BUFFERS };

struct bc_resources {
	struct bc_channel *channel;
	struct ida pds;
	struct ida pages;

	struct card_deferred deferred;	/* its lock also guards gids, and all users and needs */
	struct list_head gids;
};

/*
 * An object in the firmware, and the memory that the card reaches through it.
 * It is apart from the core's object because it can outlive that.
 */
struct bc_resource {
	struct card_resource base;
	struct bc_resources *set;
	enum bc_kind kind;
	u32 number;
	unsigned int users;
	bool borrows;			/* it may reach memory of a kernel client */
	struct bc_resource *needs[BC_NEEDS];
	struct bc_memory *buffers[BC_BUFFERS];
	struct bc_gid {
		struct list_head node;	/* empty for other kinds */
		const struct keel_gid *owner;	/* whose MAC it has; NULL if all have gone */
		struct in6_addr addr;
		u8 mac[ETH_ALEN] __aligned(2);
		u16 vlan;
		bool tagged;		/* the tag's id may be 0 */
	} gid;
};

/* On failure these record a reason, and the caller cleans up with bc_resource_put(). */
int bc_resource_alloc(struct bc_resources *set, enum bc_kind kind, struct bc_resource **resource);
int bc_resource_number(struct bc_resource *resource, u32 first, u32 last);
int bc_resource_create(struct bc_resource *resource, struct bc_call *call);
int bc_resource_pin(struct bc_resource *resource, struct keel_udata *udata,
		    struct keel_range rings[KEEL_UDATA_RANGES]);

/* Keeps @other, in place of any earlier one, and returns its number. That of NULL is 0. */
__le32 bc_resource_need(struct bc_resource *resource, enum bc_need need, struct bc_resource *other);
void bc_resource_put(struct bc_resource *resource);

/* With the deferred list's lock. */
struct bc_resource *bc_resource_get_locked(struct bc_resource *resource);
void bc_resource_put_locked(struct bc_resource *resource);
void bc_resource_need_locked(struct bc_resource *resource, enum bc_need need,
			     struct bc_resource *other);

void bc_resources_init(struct bc_resources *set, struct bc_channel *channel);
void bc_resources_exit(struct bc_resources *set);

#endif
