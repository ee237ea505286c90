// SPDX-License-Identifier: MIT

#include <fcntl.h>

#include "av.h"
#include "cq.h"
#include "endpoint.h"
#include "mr.h"

static bool has_children(struct domain *domain)
{
	guard_domain(domain);
	return domain->children;
}

static int domain_close(struct fid *fid)
{
	struct domain *domain = to_domain(fid);

	if (has_children(domain))
		return -FI_EBUSY;
	ibv_destroy_comp_channel(domain->channel);
	job_leave(&domain->job);
	__atomic_fetch_sub(&domain->fabric->children, 1, __ATOMIC_RELEASE);
	free(domain);
	return 0;
}

/* Nothing is ever put on an event queue, so there is nothing to remember. */
static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	if (other->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	return flags ? -FI_EBADFLAGS : 0;
}

static struct fi_ops domain_fid_ops = {
	.size		= sizeof(struct fi_ops),
	.close		= domain_close,
	.bind		= domain_bind,
	.control	= UNSUPPORTED,
	.ops_open	= UNSUPPORTED,
};

static struct fi_ops_domain domain_ops = {
	.size		= sizeof(struct fi_ops_domain),
	.av_open	= av_open,
	.cq_open	= cq_open,
	.endpoint	= endpoint_open,
	.scalable_ep	= UNSUPPORTED,
	.cntr_open	= UNSUPPORTED,
	.poll_open	= UNSUPPORTED,
	.stx_ctx	= UNSUPPORTED,
	.srx_ctx	= UNSUPPORTED,
};

static int join(struct domain *domain)
{
	int err = job_join(&domain->job);

	if (err)
		return err;
	domain->channel = ibv_create_comp_channel(domain->job.context);
	if (!domain->channel) {
		err = refuse(DOMAIN, errno, "cannot make a completion channel: %m");
		job_leave(&domain->job);
		return err;
	}
	fcntl(domain->channel->fd, F_SETFL, O_NONBLOCK);
	return 0;
}

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
		void *context)
{
	struct domain *domain = malloc(sizeof(*domain));
	int err;

	if (!domain)
		return -FI_ENOMEM;
	*domain = (struct domain){
		.fid.fid	= { FI_CLASS_DOMAIN, context, &domain_fid_ops },
		.fid.ops	= &domain_ops,
		.fid.mr		= &mr_ops,
		.fabric		= container_of(fabric, struct fabric, fid),
		.lock		= PTHREAD_MUTEX_INITIALIZER,
		.endpoints	= TAILQ_HEAD_INITIALIZER(domain->endpoints),
	};
	err = join(domain);
	if (err) {
		free(domain);
		return err;
	}
	__atomic_fetch_add(&domain->fabric->children, 1, __ATOMIC_RELAXED);
	*result = &domain->fid;
	return 0;
}
