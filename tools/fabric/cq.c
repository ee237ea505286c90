// SPDX-License-Identifier: MIT

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cq.h"
#include "failure.h"
#include "progress.h"

#define ENTRY_FLAGS (FI_MSG | FI_TAGGED | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_WRITE | \
		     FI_REMOTE_WRITE)

/* Each format begins with the one before it. */
static const size_t entry_sizes[] = {
	[FI_CQ_FORMAT_CONTEXT]	= sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_MSG]	= sizeof(struct fi_cq_msg_entry),
	[FI_CQ_FORMAT_DATA]	= sizeof(struct fi_cq_data_entry),
	[FI_CQ_FORMAT_TAGGED]	= sizeof(struct fi_cq_tagged_entry),
};

static struct cq *to_cq(struct fid *fid)
{
	return container_of(fid, struct cq, fid.fid);
}

static struct fi_cq_tagged_entry entry_of(const struct op *op)
{
	const struct call *call = &op->call;
	uint64_t shown = ENTRY_FLAGS | (call_transmits(call) ? 0 : FI_REMOTE_CQ_DATA);

	return (struct fi_cq_tagged_entry){
		.op_context = call->context,
		.flags	= call->flags & shown,
		.len	= call->flags & (FI_PEEK | FI_DISCARD) ? op->length : op->wanted,
		.data	= call->cq_data,
		.tag	= call->tag,
	};
}

static void drop_entry(struct cq *cq, struct op *op)
{
	TAILQ_REMOVE(&cq->entries, op, node);
	free(op);
}

/* Nobody should go on polling a CQ whose endpoints have all stopped. */
static int why_empty(const struct cq *cq)
{
	struct endpoint *ep = TAILQ_FIRST(&cq->domain->endpoints);
	int err = FI_EAGAIN;

	for (; ep; ep = TAILQ_NEXT(ep, node)) {
		if (ep->tx.cq != cq && ep->rx.cq != cq)
			continue;
		if (!ep->stopped)
			return FI_EAGAIN;
		err = cause_errno(ep->cause);
	}
	return err;
}

static ssize_t take_entries(struct cq *cq, void *buf, size_t count, fi_addr_t *sources)
{
	struct op *op = TAILQ_FIRST(&cq->entries);
	size_t taken = 0;

	if (!op)
		return -why_empty(cq);
	if (op->cause)
		return -FI_EAVAIL;
	for (; taken < count && op && !op->cause; op = TAILQ_FIRST(&cq->entries)) {
		const struct fi_cq_tagged_entry entry = entry_of(op);

		memcpy(buf + taken * cq->entry_size, &entry, cq->entry_size);
		if (sources)
			sources[taken] = FI_ADDR_NOTAVAIL;
		taken++;
		drop_entry(cq, op);
	}
	return taken;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources)
{
	struct cq *cq = to_cq(&fid->fid);

	guard_domain(cq->domain);
	progress_domain(cq->domain);
	return take_entries(cq, buf, count, sources);
}

static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_readfrom(fid, buf, count, NULL);
}

/* Into the application's buffer if it has brought one. */
static void explain(struct cq *cq, const struct op *op, struct fi_cq_err_entry *error)
{
	char *text = error->err_data_size ? error->err_data : cq->error_text;
	size_t size = error->err_data_size ?: sizeof(cq->error_text);

	if (op->index == NO_INDEX)
		snprintf(text, size, "job %u: %s", cq->domain->job.id, cause_text(op->cause));
	else
		snprintf(text, size, "entry %u of job %u: %s", op->index, cq->domain->job.id,
			 cause_text(op->cause));
	error->err_data = text;
	if (error->err_data_size)
		error->err_data_size = strlen(text) + 1;
}

/* The structure has grown in later versions, so only the members that all have are written. */
static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *error, uint64_t flags)
{
	struct cq *cq = to_cq(&fid->fid);
	struct fi_cq_tagged_entry entry;
	struct op *op;

	guard_domain(cq->domain);
	op = TAILQ_FIRST(&cq->entries);
	if (!op || !op->cause)
		return -FI_EAGAIN;
	entry = entry_of(op);
	memcpy(error, &entry, sizeof(entry));
	error->olen = op->cause == CAUSE_TRUNCATED ? op->length - op->wanted : 0;
	error->err = cause_errno(op->cause);
	error->prov_errno = op->cause;
	explain(cq, op, error);
	drop_entry(cq, op);
	return 1;
}

/* Every CQ is left armed, since another thread may be asleep on the same channel. */
static void rearm(struct domain *domain)
{
	struct ibv_cq *fired;
	void *context;

	while (!ibv_get_cq_event(domain->channel, &fired, &context))
		ibv_ack_cq_events(fired, 1);
	for (struct endpoint *ep = TAILQ_FIRST(&domain->endpoints); ep; ep = TAILQ_NEXT(ep, node))
		ibv_req_notify_cq(ep->queue.cq, 0);
}

/* Lets go of the lock meanwhile. */
static void sleep_on(struct cq *cq, int ms)
{
	struct pollfd fds[] = {
		{ .fd = cq->domain->channel->fd, .events = POLLIN },
		{ .fd = cq->wake_fd, .events = POLLIN },
	};
	eventfd_t wakes;

	eventfd_read(cq->wake_fd, &wakes);
	cq->sleepers++;
	pthread_mutex_unlock(&cq->domain->lock);
	poll(fds, 2, ms);
	pthread_mutex_lock(&cq->domain->lock);
	cq->sleepers--;
}

/* Only a CQ that is found empty after it was armed is sure to raise an event. */
static ssize_t take_or_arm(struct cq *cq, void *buf, size_t count, fi_addr_t *sources, bool *more)
{
	progress_domain(cq->domain);
	if (TAILQ_EMPTY(&cq->entries)) {
		rearm(cq->domain);
		*more = progress_domain(cq->domain);
	}
	return take_entries(cq, buf, count, sources);
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources,
			    const void *condition, int timeout)
{
	int64_t deadline = timeout < 0 ? INT64_MAX : now_ms() + timeout;
	struct cq *cq = to_cq(&fid->fid);

	if (cq->wake_fd < 0)
		return refuse(CQ, FI_EINVAL, "a CQ that was made with FI_WAIT_NONE cannot wait");
	guard_domain(cq->domain);
	for (;;) {
		bool more = false;
		ssize_t result = take_or_arm(cq, buf, count, sources, &more);
		int64_t left = deadline - now_ms();

		if (result != -FI_EAGAIN || left <= 0)
			return result;
		if (cq->signalled) {
			cq->signalled = false;
			return result;
		}
		sleep_on(cq, more ? 0 : MIN(left, TICK_MS));
	}
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count, const void *condition,
			int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, condition, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = to_cq(&fid->fid);

	if (cq->wake_fd < 0)
		return -FI_EINVAL;
	guard_domain(cq->domain);
	cq->signalled = true;
	eventfd_write(cq->wake_fd, 1);
	return 0;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	const char *text = err_data ?: cause_text(prov_errno);

	if (!buf || !len || buf == text)
		return text;
	snprintf(buf, len, "%s", text);
	return buf;
}

static int cq_close(struct fid *fid)
{
	struct cq *cq = to_cq(fid);

	guard_domain(cq->domain);
	if (cq->bindings)
		return -FI_EBUSY;
	while (!TAILQ_EMPTY(&cq->entries))
		drop_entry(cq, TAILQ_FIRST(&cq->entries));
	if (cq->wake_fd >= 0)
		close(cq->wake_fd);
	cq->domain->children--;
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = CLOSE_ONLY(cq_close);

static struct fi_ops_cq cq_ops = {
	.size		= sizeof(struct fi_ops_cq),
	.read		= cq_read,
	.readfrom	= cq_readfrom,
	.readerr	= cq_readerr,
	.sread		= cq_sread,
	.sreadfrom	= cq_sreadfrom,
	.signal		= cq_signal,
	.strerror	= cq_strerror,
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
	    void *context)
{
	int wake_fd = -1;
	struct cq *cq;

	if (attr->format > FI_CQ_FORMAT_TAGGED || (attr->flags & ~FI_AFFINITY) ||
	    attr->wait_obj > FI_WAIT_UNSPEC || attr->wait_cond)
		return refuse(CQ, FI_ENOSYS, "a CQ has no such format, flag or way to wait");
	cq = malloc(sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	if (attr->wait_obj) {
		wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (wake_fd < 0) {
			free(cq);
			return refuse(CQ, errno, "cannot make an eventfd: %m");
		}
	}
	attr->format = attr->format ?: FI_CQ_FORMAT_CONTEXT;
	*cq = (struct cq){
		.fid		= { { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops },
		.domain		= to_domain(&domain->fid),
		.entries	= TAILQ_HEAD_INITIALIZER(cq->entries),
		.entry_size	= entry_sizes[attr->format],
		.wake_fd	= wake_fd,
	};
	*result = &cq->fid;

	guard_domain(cq->domain);
	cq->domain->children++;
	return 0;
}
