/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_GENL_H
#define _KEEL_NL_GENL_H

#include <net/genetlink.h>
#include <keel/netlink.h>

struct keel_owner;

void *keel_genl_begin(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_end(struct sk_buff *skb, void *record, bool overflowed);
int keel_genl_put_owner(struct sk_buff *skb, const struct keel_owner *owner);

int keel_genl_dump_refusals(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_dump_gids(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_dump_portmap(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_resolve(struct sk_buff *skb, struct genl_info *request);

extern const struct nla_policy keel_genl_job_policy[KEEL_ATTR_JOB_SERIAL + 1];

int keel_genl_dump_jobs(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_dump_job_addresses(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_dump_job_keys(struct sk_buff *skb, struct netlink_callback *callback);
int keel_genl_revoke_job(struct sk_buff *skb, struct genl_info *request);

#endif
