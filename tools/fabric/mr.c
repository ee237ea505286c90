// SPDX-License-Identifier: MIT
/* The regions that an application registers, for RMA. */

#include "mr.h"

#define LOCAL_WRITES	(FI_RECV | FI_READ | FI_REMOTE_WRITE)
#define ALL_ACCESS	(LOCAL_WRITES | FI_SEND | FI_WRITE | FI_REMOTE_READ)

struct mr {
	struct fid_mr fid;
	struct domain *domain;
};

static int mr_close(struct fid *fid)
{
	struct mr *mr = container_of(fid, struct mr, fid.fid);
	int err = keel_dereg_mr(mr->fid.mem_desc);

	if (err)
		return -err;
	guard_domain(mr->domain);
	mr->domain->children--;
	free(mr);
	return 0;
}

static struct fi_ops mr_fid_ops = CLOSE_ONLY(mr_close);

static unsigned int verbs_access(uint64_t access)
{
	return (access & LOCAL_WRITES ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (access & FI_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
	       (access & FI_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0);
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access, uint64_t offset,
		  uint64_t requested_key, uint64_t flags, struct fid_mr **result, void *context)
{
	struct domain *domain = to_domain(fid);
	struct keel_mr *region;
	struct mr *mr;

	if (flags)
		return -FI_EBADFLAGS;
	if (access & ~ALL_ACCESS)
		return refuse(MR, FI_EINVAL, "a region cannot have that access");
	region = job_pin(&domain->job, buf, len, verbs_access(access));
	if (!region)
		return refuse(MR, errno, "cannot register %zu bytes: %m; see \"keelctl why\"", len);
	mr = malloc(sizeof(*mr));
	if (!mr) {
		keel_dereg_mr(region);
		return -FI_ENOMEM;
	}
	*mr = (struct mr){
		.fid	= { { FI_CLASS_MR, context, &mr_fid_ops }, region, region->rkey },
		.domain	= domain,
	};
	*result = &mr->fid;

	guard_domain(domain);
	domain->children++;
	return 0;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t requested_key, uint64_t flags, struct fid_mr **result,
		   void *context)
{
	if (count != 1)
		return refuse(MR, FI_EINVAL, "a region has one buffer, and not %zu", count);
	return mr_reg(fid, iov->iov_base, iov->iov_len, access, offset, requested_key, flags,
		      result, context);
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **result)
{
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		       attr->requested_key, flags, result, attr->context);
}

struct fi_ops_mr mr_ops = {
	.size		= sizeof(struct fi_ops_mr),
	.reg		= mr_reg,
	.regv		= mr_regv,
	.regattr	= mr_regattr,
};
