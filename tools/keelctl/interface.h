/* SPDX-License-Identifier: GPL-2.0 */
/* The network interfaces of this namespace, and how they are stacked. */
#ifndef KEELCTL_INTERFACE_H
#define KEELCTL_INTERFACE_H

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

/* Other interfaces are given by their index, which is 0 for none. */
struct interface {
	unsigned int index;
	char name[IFNAMSIZ];
	char *altnames;			/* an argz vector */
	size_t altnames_size;
	char kind[16];			/* as in "ip link add type KIND"; empty for a NIC */
	unsigned int mtu;
	bool up;
	unsigned int lower;		/* of a VLAN, macvlan or ipvlan */
	unsigned int master;
	bool is_802_1ad;
	unsigned int active_member;	/* of a bond that uses one at a time */
};

struct interfaces {
	struct interface *list;
	size_t count;
};

/* All of them, or if @name is given just that one, which may be missing. */
struct interfaces read_interfaces(const char *name);

/* These return NULL if there is none. A name may be an alternative one. */
const struct interface *interface_named(const struct interfaces *all, const char *name);
const struct interface *interface_at(const struct interfaces *all, unsigned int index);

bool interface_is(const struct interface *interface, const char *kind);

/* The bridge, bond or team that it is a member of. */
const struct interface *interface_master(const struct interfaces *all,
					 const struct interface *interface);

/* Calls @fn with each address that is not link-local or a duplicate; IPv4 in its mapped form. */
void visit_addresses(void (*fn)(unsigned int index, const struct in6_addr *address, void *arg),
		     void *arg);

#endif
