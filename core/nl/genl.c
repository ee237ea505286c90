// SPDX-License-Identifier: GPL-2.0
/* Keel's own generic netlink family. */

#include "genl.h"
#include "nl.h"
#include "nldev.h"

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
