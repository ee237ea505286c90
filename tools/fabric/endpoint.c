// SPDX-License-Identifier: MIT
/* An endpoint's life. */

#include <poll.h>
#include <sys/random.h>
#include <rdma/fi_cm.h>

#include "cq.h"
#include "failure.h"
#include "lacking.h"
#include "match.h"
#include "msg.h"
#include "progress.h"
#include "rma.h"

/* What all the peers together may have in unexpected messages, until CREDIT_MIN is reached. */
#define UNEXPECTED_BYTES	(64U * 1024 * 1024)

#define LINGER_MS		10000

static struct endpoint *from_fid(struct fid *fid)
{
	return container_of(fid, struct endpoint, fid.fid);
}

static void destroy(struct endpoint *ep)
{
	queue_close(ep);
	free(ep->by_index);
	free(ep);
}

/* The application cannot know when an injected message has left, so it is waited for here. */
static void linger(struct endpoint *ep)
{
	int64_t deadline = now_ms() + LINGER_MS;

	while (ep->unwatched && !ep->cause && now_ms() < deadline) {
		/* The peer may be another endpoint of this process. */
		if (progress_domain(ep->domain))
			continue;
		pthread_mutex_unlock(&ep->domain->lock);
		poll(NULL, 0, 1);
		pthread_mutex_lock(&ep->domain->lock);
	}
	if (ep->unwatched && !ep->cause)
		log_warning(EP_CTRL, "closing with %u messages undelivered", ep->unwatched);
}

static void shut_down(struct endpoint *ep)
{
	ep->closing = true;
	linger(ep);
	TAILQ_REMOVE(&ep->domain->endpoints, ep, node);
	ep->cause = ep->cause ?: CAUSE_CANCELED;
	failure_sweep(ep);
	match_forget(ep);
	while (!TAILQ_EMPTY(&ep->peers))
		peer_free(TAILQ_FIRST(&ep->peers));
}

static int endpoint_close(struct fid *fid)
{
	struct endpoint *ep = from_fid(fid);

	guard_domain(ep->domain);
	if (ep->enabled)
		shut_down(ep);
	if (ep->av)
		ep->av->endpoints--;
	if (ep->tx.cq)
		ep->tx.cq->bindings--;
	if (ep->rx.cq)
		ep->rx.cq->bindings--;
	ep->domain->children--;
	destroy(ep);
	return 0;
}

static void bind_direction(struct direction *direction, struct cq *cq, uint64_t flags)
{
	direction->cq = cq;
	direction->selective = flags & FI_SELECTIVE_COMPLETION;
	cq->bindings++;
}

static int bind_cq(struct endpoint *ep, struct cq *cq, uint64_t flags)
{
	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION))
		return -FI_EBADFLAGS;
	if (cq->domain != ep->domain)
		return -FI_EDOMAIN;
	if (((flags & FI_TRANSMIT) && ep->tx.cq) || ((flags & FI_RECV) && ep->rx.cq))
		return refuse(EP_CTRL, FI_EINVAL, "the endpoint already has a CQ for that");
	if (flags & FI_TRANSMIT)
		bind_direction(&ep->tx, cq, flags);
	if (flags & FI_RECV)
		bind_direction(&ep->rx, cq, flags);
	return 0;
}

static int bind_av(struct endpoint *ep, struct av *av)
{
	if (av->domain != ep->domain)
		return -FI_EDOMAIN;
	if (ep->av)
		return refuse(EP_CTRL, FI_EINVAL, "the endpoint already has an address vector");
	ep->av = av;
	av->endpoints++;
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct endpoint *ep = from_fid(fid);

	guard_domain(ep->domain);
	if (ep->enabled)
		return -FI_EOPBADSTATE;
	if (other->fclass == FI_CLASS_CQ)
		return bind_cq(ep, container_of(other, struct cq, fid.fid), flags);
	if (other->fclass == FI_CLASS_AV)
		return bind_av(ep, container_of(other, struct av, fid.fid));
	return other->fclass == FI_CLASS_EQ ? 0 : -FI_EINVAL;
}

static int endpoint_control(struct fid *fid, int command, void *arg)
{
	struct endpoint *ep = from_fid(fid);

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	guard_domain(ep->domain);
	if (!ep->av)
		return -FI_ENOAV;
	if (!ep->tx.cq && !ep->rx.cq)
		return -FI_ENOCQ;
	if (!ep->enabled)
		TAILQ_INSERT_TAIL(&ep->domain->endpoints, ep, node);
	ep->enabled = true;
	return 0;
}

static struct fi_ops endpoint_fid_ops = {
	.size		= sizeof(struct fi_ops),
	.close		= endpoint_close,
	.bind		= endpoint_bind,
	.control	= endpoint_control,
	.ops_open	= UNSUPPORTED,
};

static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	struct endpoint *ep = from_fid(fid);

	guard_domain(ep->domain);
	match_cancel(ep, context);
	return 0;
}

static int endpoint_getopt(struct fid *fid, int level, int name, void *value, size_t *size)
{
	return -FI_ENOPROTOOPT;
}

static int endpoint_setopt(struct fid *fid, int level, int name, const void *value, size_t size)
{
	return -FI_ENOPROTOOPT;
}

static struct fi_ops_ep endpoint_ops = {
	.size		= sizeof(struct fi_ops_ep),
	.cancel		= endpoint_cancel,
	.getopt		= endpoint_getopt,
	.setopt		= endpoint_setopt,
	.tx_ctx		= UNSUPPORTED,
	.rx_ctx		= UNSUPPORTED,
	.rx_size_left	= UNSUPPORTED,
	.tx_size_left	= UNSUPPORTED,
};

static int endpoint_getname(struct fid *fid, void *addr, size_t *addrlen)
{
	struct endpoint *ep = from_fid(fid);
	struct name name;

	return job_name_of(&ep->domain->job, ep->address.index, ep->address.epoch, &name) ?:
	       av_copy_name(&name, addr, addrlen);
}

static struct fi_ops_cm endpoint_cm_ops = {
	.size		= sizeof(struct fi_ops_cm),
	.setname	= UNSUPPORTED,
	.getname	= endpoint_getname,
	.getpeer	= UNSUPPORTED,
	.connect	= UNSUPPORTED,
	.listen		= UNSUPPORTED,
	.accept		= UNSUPPORTED,
	.reject		= UNSUPPORTED,
	.shutdown	= UNSUPPORTED,
	.join		= UNSUPPORTED,
};

static int join_table(struct endpoint *ep)
{
	uint32_t entries = ep->domain->job.entries;

	ep->credit = MIN(MAX(UNEXPECTED_BYTES / entries, CREDIT_MIN), CREDIT_MAX);
	while (!ep->address.epoch) {
		if (getrandom(&ep->address.epoch, sizeof(ep->address.epoch), 0) < 0)
			return refuse(EP_CTRL, errno, "cannot get a random number: %m");
	}
	ep->by_index = calloc(entries, sizeof(*ep->by_index));
	return ep->by_index ? queue_open(ep) : -FI_ENOMEM;
}

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
		  void *context)
{
	struct endpoint *ep;
	int err;

	if (info->ep_attr && info->ep_attr->type != FI_EP_RDM)
		return refuse(EP_CTRL, FI_EINVAL, "the only type of endpoint is FI_EP_RDM");
	ep = malloc(sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	*ep = (struct endpoint){
		.fid.fid	= { FI_CLASS_EP, context, &endpoint_fid_ops },
		.fid.ops	= &endpoint_ops,
		.fid.cm		= &endpoint_cm_ops,
		.fid.msg	= &msg_ops,
		.fid.tagged	= &tagged_ops,
		.fid.rma	= &rma_ops,
		.fid.atomic	= &atomic_ops,
		.fid.collective	= &collective_ops,
		.domain		= to_domain(&domain->fid),
		.caps		= info->caps,
		.tx.op_flags	= info->tx_attr ? info->tx_attr->op_flags & TX_FLAGS : 0,
		.rx.op_flags	= info->rx_attr ? info->rx_attr->op_flags & FI_COMPLETION : 0,
		.peers		= TAILQ_HEAD_INITIALIZER(ep->peers),
		.posted		= TAILQ_HEAD_INITIALIZER(ep->posted),
		.unexpected	= TAILQ_HEAD_INITIALIZER(ep->unexpected),
		.claimed	= TAILQ_HEAD_INITIALIZER(ep->claimed),
	};

	guard_domain(ep->domain);
	err = join_table(ep);
	if (err) {
		destroy(ep);
		return err;
	}
	ep->domain->children++;
	*result = &ep->fid;
	return 0;
}
