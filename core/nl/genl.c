// SPDX-License-Identifier: GPL-2.0
/* Keel's own generic netlink family. */

#include "genl.h"
#include "nl.h"
#include "nldev.h"

/* Starts a record of a dump. Even if there is no room, keel_genl_end() follows. */
void *keel_genl_begin(struct sk_buff *skb, struct netlink_callback *callback)
{
	const struct genl_info *request = genl_info_dump(callback);

	return genlmsg_put(skb, NETLINK_CB(callback->skb).portid, callback->nlh->nlmsg_seq,
			   request->family, NLM_F_MULTI, request->genlhdr->cmd);
}

/* A record that has overflowed is taken back, and comes first in the next buffer. */
int keel_genl_end(struct sk_buff *skb, void *record, bool overflowed)
{
	if (overflowed) {
		genlmsg_cancel(skb, record);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, record);
	return 0;
}

/* The pid is left out if the reader cannot see it. */
int keel_genl_put_owner(struct sk_buff *skb, const struct keel_owner *owner)
{
	pid_t pid = keel_nl_visible_pid(owner);

	return (pid > 0 ? nla_put_u32(skb, KEEL_ATTR_PID, pid) : 0) ?:
	       nla_put_u32(skb, KEEL_ATTR_UID, from_kuid_munged(current_user_ns(), owner->uid));
}

static const struct nla_policy resolve_policy[] = {
	[KEEL_ATTR_SOURCE]	= NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[KEEL_ATTR_DESTINATION]	= NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr)),
	[KEEL_ATTR_VRF_INDEX]	= { .type = NLA_U32 },
	[KEEL_ATTR_SCOPE_INDEX]	= { .type = NLA_U32 },
};

static const struct genl_split_ops operations[] = {
	{ .cmd = KEEL_CMD_REFUSAL_GET, .dumpit = keel_genl_dump_refusals,
	  .flags = GENL_CMD_CAP_DUMP },
	{ .cmd = KEEL_CMD_GID_GET, .dumpit = keel_genl_dump_gids, .flags = GENL_CMD_CAP_DUMP },
	{ .cmd = KEEL_CMD_RESOLVE, .doit = keel_genl_resolve, .flags = GENL_CMD_CAP_DO,
	  .policy = resolve_policy, .maxattr = ARRAY_SIZE(resolve_policy) - 1 },
	{ .cmd = KEEL_CMD_PORTMAP_GET, .dumpit = keel_genl_dump_portmap,
	  .flags = GENL_CMD_CAP_DUMP },
	{ .cmd = KEEL_CMD_JOB_GET, .dumpit = keel_genl_dump_jobs, .flags = GENL_CMD_CAP_DUMP },
	{ .cmd = KEEL_CMD_JOB_ADDRESS_GET, .dumpit = keel_genl_dump_job_addresses,
	  .flags = GENL_CMD_CAP_DUMP, .policy = keel_genl_job_policy,
	  .maxattr = ARRAY_SIZE(keel_genl_job_policy) - 1 },
	{ .cmd = KEEL_CMD_JOB_KEY_GET, .dumpit = keel_genl_dump_job_keys,
	  .flags = GENL_CMD_CAP_DUMP, .policy = keel_genl_job_policy,
	  .maxattr = ARRAY_SIZE(keel_genl_job_policy) - 1 },
	{ .cmd = KEEL_CMD_JOB_REVOKE, .doit = keel_genl_revoke_job, .flags = GENL_CMD_CAP_DO,
	  .policy = keel_genl_job_policy, .maxattr = ARRAY_SIZE(keel_genl_job_policy) - 1 },
};

static struct genl_family family __ro_after_init = {
	.name		= KEEL_GENL_NAME,
	.version	= KEEL_GENL_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.split_ops	= operations,
	.n_split_ops	= ARRAY_SIZE(operations),
};

int __init keel_genl_init(void)
{
	return genl_register_family(&family);
}

void keel_genl_exit(void)
{
	genl_unregister_family(&family);
}
