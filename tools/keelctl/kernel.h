/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_KERNEL_H
#define KEELCTL_KERNEL_H

#include <netlink/attr.h>
#include <keel/netlink.h>

/* @attrs is indexed by enum keel_genl_attribute. Those that are there are long enough. */
typedef void reply_fn(struct nlattr **attrs, void *arg);

struct nl_msg *new_request(enum keel_genl_command command, int flags);
void add_attribute(struct nl_msg *request, int type, const void *value, size_t size);
void ask_kernel(struct nl_msg *request, reply_fn *fn, void *arg);

void put_attribute(const char *key, struct nlattr *attr);
void put_enum(const char *key, struct nlattr *attr, const char *const *names, size_t count);
void put_path_kind(struct nlattr *attr);

#endif
