/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses, and the paths that the resolver finds to them. */
#ifndef _KEEL_ADDR_H
#define _KEEL_ADDR_H

#include <linux/if_ether.h>
#include <net/ipv6.h>
#include <keel/device.h>
#include <keel/netlink.h>

#define KEEL_ROCE_PORT 4791	/* UDP */

/* Where the caller wants to send. */
struct keel_destination {
	struct in6_addr dgid;
	u32 flow_label;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u8 service_level;
};

/* How to get there, as of when it was resolved. <keel/next_hop.h> follows later changes. */
struct keel_path {
	struct keel_destination dest;
	struct keel_gid *sgid;		/* counted; NULL if there is no path */
	kuid_t uid;			/* for whom it was routed, which rules may ask */
	enum keel_path_kind kind;
	u8 dmac[ETH_ALEN] __aligned(2);
};

static inline bool keel_addr_is_multicast(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? ipv4_is_multicast(addr->s6_addr32[3]) :
					  ipv6_addr_is_multicast(addr);
}

static inline bool keel_addr_is_any(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? !addr->s6_addr32[3] : ipv6_addr_any(addr);
}

static inline bool keel_addr_is_loopback(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped_loopback(addr) || ipv6_addr_loopback(addr);
}

/* Whether it means something only together with an interface. */
static inline bool keel_addr_is_link_local(const struct in6_addr *addr)
{
	return ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL;
}

/* For "%pISc", which prints an address of either family the way people write it. */
union keel_sockaddr {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

static inline const struct sockaddr *
keel_addr_to_sockaddr(const struct in6_addr *addr, union keel_sockaddr *sa)
{
	if (ipv6_addr_v4mapped(addr))
		sa->in = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = addr->s6_addr32[3] };
	else
		sa->in6 = (struct sockaddr_in6){ AF_INET6, .sin6_addr = *addr };
	return &sa->any;
}

#define keel_printable(addr) keel_addr_to_sockaddr(addr, &(union keel_sockaddr){})

struct keel_endpoint {
	struct in6_addr addr;		/* IPv4 is in its IPv6-mapped form */
	u16 port;
	int scope;			/* the ifindex of a link-local address */
};

/* False if the address is neither IPv4 nor IPv6. */
static inline bool keel_endpoint_read(const union keel_sockaddr *sa, struct keel_endpoint *endpoint)
{
	if (sa->any.sa_family == AF_INET6) {
		*endpoint = (struct keel_endpoint){
			sa->in6.sin6_addr, ntohs(sa->in6.sin6_port), sa->in6.sin6_scope_id
		};
		return true;
	}
	*endpoint = (struct keel_endpoint){ .port = ntohs(sa->in.sin_port) };
	ipv6_addr_set_v4mapped(sa->in.sin_addr.s_addr, &endpoint->addr);
	return sa->any.sa_family == AF_INET;
}

/* Returns the size of the sockaddr that it wrote. */
static inline size_t keel_endpoint_write(const struct keel_endpoint *endpoint,
					 struct __kernel_sockaddr_storage *to)
{
	union keel_sockaddr *sa = (union keel_sockaddr *)to;

	if (keel_addr_to_sockaddr(&endpoint->addr, sa)->sa_family == AF_INET) {
		sa->in.sin_port = htons(endpoint->port);
		return sizeof(sa->in);
	}
	sa->in6.sin6_port = htons(endpoint->port);
	sa->in6.sin6_scope_id = endpoint->scope;
	return sizeof(sa->in6);
}

#endif
