/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of the port mapper's daemon. They are built in the buffer of nl_request(). */
#ifndef TESTS_IWPM_H
#define TESTS_IWPM_H

#include "nldev.h"

#define OP(name)	RDMA_NL_IWPM_##name
#define IWPM_LIBRARY	"iWarpPortMapperUser"

/* An answer to ADD_MAPPING has two addresses, and the others four. */
struct addresses {
	struct sockaddr *at[4];
};

#define ADDRESSES(...) ((struct addresses){ { __VA_ARGS__ } })

struct nlmsghdr *iwpm_message(int op);
struct nlmsghdr *addressed(int op, u32 sequence, struct addresses addresses);

#endif
