// SPDX-License-Identifier: GPL-2.0
#include "iwpm.h"

struct nlmsghdr *iwpm_message(int op)
{
	struct nlmsghdr *nlh = nl_request(0, 0, NULL);

	nlh->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_IWCM, op);
	return nlh;
}

struct nlmsghdr *addressed(int op, u32 sequence, struct addresses addresses)
{
	struct nlmsghdr *nlh = iwpm_message(op);
	int type = 1;

	mnl_attr_put_u32(nlh, type++, sequence);
	for (int i = 0; i < 4 && addresses.at[i]; i++)
		mnl_attr_put(nlh, type++, sizeof(struct sockaddr_storage), addresses.at[i]);
	mnl_attr_put_u16(nlh, type, 0);
	return nlh;
}
