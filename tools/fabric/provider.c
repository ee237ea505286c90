// SPDX-License-Identifier: MIT
/* What libfabric finds, and the fabric, which only holds domains. */

#include "domain.h"
#include "eq.h"
#include "info.h"

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = container_of(fid, struct fabric, fid.fid);

	if (__atomic_load_n(&fabric->children, __ATOMIC_ACQUIRE))
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fid_ops = CLOSE_ONLY(fabric_close);

static struct fi_ops_fabric fabric_ops = {
	.size		= sizeof(struct fi_ops_fabric),
	.domain		= domain_open,
	.passive_ep	= UNSUPPORTED,
	.eq_open	= eq_open,
	.wait_open	= UNSUPPORTED,
	.trywait	= UNSUPPORTED,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
	struct fabric *fabric = malloc(sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	*fabric = (struct fabric){
		.fid = { .fid = { FI_CLASS_FABRIC, context, &fabric_fid_ops }, .ops = &fabric_ops },
	};
	*result = &fabric->fid;
	return 0;
}

struct fi_provider keel_provider = {
	.version	= FI_VERSION(PROTOCOL_VERSION, 0),
	.fi_version	= FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
	.name		= "keel",
	.getinfo	= info_get,
	.fabric		= fabric_open,
};

FI_EXT_INI
{
	return &keel_provider;
}
