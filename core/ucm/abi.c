// SPDX-License-Identifier: GPL-2.0
/* Converts addresses from and to the forms that commands and events have. */

#include "file.h"

int ucm_read_address(const void *sockaddr, size_t size, struct keel_endpoint *endpoint)
{
	const union keel_sockaddr *sa = sockaddr;

	if (size == (sa->any.sa_family == AF_INET ? sizeof(sa->in) : sizeof(sa->in6)) &&
	    keel_endpoint_read(sa, endpoint))
		return 0;
	return keel_refuse(sa->any.sa_family == AF_IB ? -EAFNOSUPPORT : -EINVAL,
			   "an address of family %u and %zu bytes is neither IPv4 nor IPv6",
			   sa->any.sa_family, size);
}

void ucm_write_destination(const struct keel_destination *dest, struct ib_uverbs_ah_attr *out)
{
	memcpy(out->grh.dgid, &dest->dgid, sizeof(out->grh.dgid));
	out->grh.flow_label = dest->flow_label;
	out->grh.sgid_index = dest->sgid_index;
	out->grh.hop_limit = dest->hop_limit;
	out->grh.traffic_class = dest->traffic_class;
	out->sl = dest->service_level;
	out->is_global = true;
	out->port_num = KEEL_PORT_NUMBER;
}
