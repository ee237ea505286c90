/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices as "rdma link" shows and makes them, on Keel or on the in-tree stack. */
#ifndef KEELCTL_LINK_H
#define KEELCTL_LINK_H

#include <net/if.h>
#include <stddef.h>

#define LINK_NAME_SIZE	64

struct link {
	unsigned int index;
	char name[LINK_NAME_SIZE];
	const char *type;	/* as link_type() returns it; NULL for a card */
	unsigned int ifindex;	/* 0 if the interface is in another namespace */
	char ifname[IFNAMSIZ];
};

struct links {
	struct link *list;
	size_t count;
};

/* Returns "rxe" or "siw", always at the same address; NULL if @word is neither in any case. */
const char *link_type(const char *word);

/* Those that this namespace sees. It loads no stack, and keeps none from being unloaded. */
struct links read_links(void);
const struct link *link_named(const struct links *links, const char *name);

/* Loads a stack if there is none. Returns NULL, or a sentence that says why it has failed. */
char *add_link(const char *name, const char *type, const char *ifname);

#endif
