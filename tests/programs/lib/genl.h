/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family behind keelctl. */
#ifndef TESTS_GENL_H
#define TESTS_GENL_H

#include <keel/netlink.h>
#include <linux/genetlink.h>

#include "nldev.h"

/* In the buffer of nl_request(). */
struct nlmsghdr *genl_request(u8 command, int flags);

/* Returns 0 or an errno. *@value is the last number of type @wanted in the reply, if it has one. */
int genl_talk(const struct nlmsghdr *request, int wanted, u32 *value);

#endif
