/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink interface behind the rdma tool. */
#ifndef TESTS_NLDEV_H
#define TESTS_NLDEV_H

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "end.h"

#define NL(name)	RDMA_NLDEV_CMD_##name
#define ATTR(name)	RDMA_NLDEV_ATTR_##name

/* The extended ack of the latest request; empty if it had none. */
extern char nl_reason[256];

/* Start a request, which names the device of @end if there is one. There is one buffer. */
struct nlmsghdr *nl_request(int command, int flags, const struct end *end);

/* Returns 0 or an errno. @fn sees the nest of each resource in a dump, and of each count. */
int nl_talk(const struct nlmsghdr *request, void (*fn)(const struct nlattr *entry, void *arg),
	    void *arg);
void nl_dump(const struct end *end, int command,
	     void (*fn)(const struct nlattr *entry, void *arg), void *arg);
int nl_socket(void);

/* For any protocol. Closes @fd, and returns 0 or an errno. @fn sees each message of the reply. */
int nl_exchange(int fd, const struct nlmsghdr *request,
		void (*fn)(const struct nlmsghdr *nlh, void *arg), void *arg);

const struct nlattr *nl_find(const struct nlattr *entry, int type);
u32 nl_u32(const struct nlattr *entry, int type);

/* From the summary: how many there are of one type, or of all if @type is NULL. */
u64 resource_count(const struct end *end, const char *type);

#endif
