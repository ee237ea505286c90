// SPDX-License-Identifier: GPL-2.0

#include <string.h>

#include "module.h"
#include "role.h"

const struct known_module known_modules[] = {
	{ .name = INTREE_CORE,		.role = ROLE_CORE },
	{ .name = "ib_cm",		.role = ROLE_CORE },
	{ .name = "iw_cm",		.role = ROLE_CORE },
	{ .name = "rdma_cm",		.role = ROLE_CORE },
	{ .name = "ib_uverbs",		.role = ROLE_CORE },
	{ .name = "ib_uverbs_support",	.role = ROLE_CORE },
	{ .name = "ib_umad",		.role = ROLE_CORE },
	{ .name = "rdma_ucm",		.role = ROLE_CORE },
	{ .name = "rdma_rxe",		.role = ROLE_PROVIDER, .provider = "keel_roce" },
	{ .name = "siw",		.role = ROLE_PROVIDER, .provider = "keel_iwarp" },
	{ .name = "nvme_rdma",		.role = ROLE_CONSUMER },
	{ .name = "nvmet_rdma",		.role = ROLE_CONSUMER },
	{ .name = "rpcrdma",		.role = ROLE_CONSUMER },
	{ .name = "ib_iser",		.role = ROLE_CONSUMER },
	{ .name = "ib_isert",		.role = ROLE_CONSUMER },
	{ .name = "ib_srp",		.role = ROLE_CONSUMER },
	{ .name = "ib_srpt",		.role = ROLE_CONSUMER },
	{ .name = "smc",		.role = ROLE_CONSUMER },
	{ .name = "smc_diag",		.role = ROLE_CONSUMER },
	{ .name = "rds_rdma",		.role = ROLE_CONSUMER },
	{ .name = "9pnet_rdma",		.role = ROLE_CONSUMER },
	{ .name = "rtrs_core",		.role = ROLE_CONSUMER },
	{ .name = "rtrs_client",	.role = ROLE_CONSUMER },
	{ .name = "rtrs_server",	.role = ROLE_CONSUMER },
	{ .name = "rnbd_client",	.role = ROLE_CONSUMER },
	{ .name = "rnbd_server",	.role = ROLE_CONSUMER },
	{ .name = "smbdirect",		.role = ROLE_CONSUMER },
	{ .name = "cifs",		.role = ROLE_CONSUMER },
	{ .name = "ksmbd",		.role = ROLE_CONSUMER },
	{}
};

const struct card_modules card_modules[CARDS] = {
	[CONNECTX] = { .provider = "keel_connectx", .ethernet = "mlx5_core" },
	[BROADCOM] = { .provider = "keel_broadcom", .ethernet = "bnxt_en" },
};

enum role role_of(const char *name)
{
	for (const struct known_module *known = known_modules; known->name; known++) {
		if (!strcmp(known->name, name))
			return known->role;
	}
	return ROLE_STOPS;
}
