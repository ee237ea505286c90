/* SPDX-License-Identifier: GPL-2.0 */
/* A request and its replies, in any netlink protocol. */
#ifndef KEELCTL_NETLINK_H
#define KEELCTL_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

struct answer {
	int err;		/* 0, or a positive errno */
	char reason[256];	/* the kernel's sentence; empty if it gave none */
};

typedef void message_fn(struct nlmsghdr *header, void *arg);

/* Ends the program if @result is one of libnl's errors. */
void netlink_check(int result);

/* NULL if the kernel lacks the protocol, and has no module for it that will load. */
struct nl_sock *netlink_open(int protocol);

/* Calls @fn, unless that is NULL, for each reply, and frees @request. */
struct answer netlink_talk(struct nl_sock *sock, struct nl_msg *request, message_fn *fn, void *arg);

/* Ends the program if the kernel has refused. */
void netlink_insist(struct answer answer);

#endif
