// SPDX-License-Identifier: MIT

#include "match.h"
#include "progress.h"
#include "send.h"
#include "submit.h"
#include "transfer.h"

/* The copies that are kept for one peer. This is what slows a sender that never waits. */
#define INJECTS_MAX	8192

/* A sender that never reads its CQ must still learn of free room and credit. */
#define UNPOLLED_MAX	16

#define RECEIVE_FLAGS	(FI_COMPLETION | FI_MORE)
#define PEEK_FLAGS	(FI_PEEK | FI_CLAIM | FI_DISCARD)

/* A claimed message is named by its context, and the address that comes with that means nothing. */
static bool names_peer(const struct endpoint *ep, const struct call *call)
{
	return call_transmits(call) ||
	       ((ep->caps & FI_DIRECTED_RECV) && call->addr != FI_ADDR_UNSPEC &&
		(call->flags & (FI_PEEK | FI_CLAIM)) != FI_CLAIM);
}

static int find_peer(struct endpoint *ep, const struct call *call, struct peer **peer)
{
	const struct address *address = av_find(ep->av, call->addr);

	if (!address)
		return refuse(EP_DATA, FI_EINVAL, "the address vector has no address %llu",
			      (unsigned long long)call->addr);
	*peer = peer_find(ep, *address);
	if (!*peer)
		return -FI_ENOMEM;
	(*peer)->named_as = call->addr;
	return 0;
}

static int check_transmit(struct peer *peer, const struct call *call)
{
	enum cause cause = peer->ep->cause ?: peer->cause;
	bool injects = call->flags & FI_INJECT;

	if (injects && call->len > INJECT_MAX)
		return refuse(EP_DATA, FI_EMSGSIZE, "%zu bytes cannot be injected, only %u",
			      call->len, INJECT_MAX);
	if (cause && call_is_unwatched(call)) {
		peer->reported = true;
		return -cause_errno(cause);
	}
	if (cause)
		return 0;
	if (peer->sends == SENDS_MAX || (injects && peer->injects == INJECTS_MAX)) {
		if (!peer->warned)
			log_warning(EP_DATA, "waiting for entry %u to receive some of %u messages",
				    peer->address.index, peer->sends);
		peer->warned = true;
		return -FI_EAGAIN;
	}

	/* The application may make no further call, and what stays in the backlog needs one. */
	if (injects && call_is_unwatched(call) && !queue_takes_at_once(peer, call->len))
		return -FI_EAGAIN;
	return 0;
}

static void start(struct op *op)
{
	uint64_t flags = op->call.flags;

	if (op->ep->cause)
		op_end(op, op->ep->cause);
	else if (flags & FI_RMA)
		transfer_start(op);
	else if (flags & FI_SEND)
		send_start(op);
	else if (flags & FI_PEEK)
		match_peek(op);
	else if (flags & FI_CLAIM)
		match_claimed(op);
	else
		match_receive(op);
}

static ssize_t run(struct endpoint *ep, const struct call *call)
{
	struct peer *peer = NULL;
	struct op *op;
	int err;

	guard_domain(ep->domain);
	if (!ep->enabled)
		return -FI_EOPBADSTATE;
	if (!(call_transmits(call) ? ep->tx.cq : ep->rx.cq))
		return -FI_ENOCQ;
	if ((call_transmits(call) && ++ep->unpolled > UNPOLLED_MAX) || (call->flags & FI_PEEK))
		progress(ep);

	err = names_peer(ep, call) ? find_peer(ep, call, &peer) : 0;
	if (!err && call_transmits(call))
		err = check_transmit(peer, call);
	if (err == -FI_EAGAIN)
		progress(ep);
	if (err)
		return err;
	op = op_new(ep, peer, call);
	if (!op)
		return -FI_ENOMEM;
	start(op);
	queue_flush(ep);
	return 0;
}

static const struct direction *direction_of(struct fid_ep *fid, const struct call *call)
{
	return call_transmits(call) ? &to_endpoint(fid)->tx : &to_endpoint(fid)->rx;
}

static uint64_t allowed_flags(const struct call *call)
{
	if (call->flags & FI_READ)
		return TX_FLAGS & ~FI_INJECT;
	if (call_transmits(call))
		return TX_FLAGS | FI_REMOTE_CQ_DATA;
	return RECEIVE_FLAGS | (call->flags & FI_TAGGED ? PEEK_FLAGS : 0);
}

ssize_t submit_with(struct fid_ep *fid, struct call *call, uint64_t flags)
{
	if ((flags & ~allowed_flags(call)) || (flags & PEEK_FLAGS) == FI_DISCARD)
		return refuse(EP_DATA, FI_EBADFLAGS, "this call cannot have the flags %#llx",
			      (unsigned long long)flags);
	call->flags |= flags | (direction_of(fid, call)->selective ? 0 : FI_COMPLETION);
	return run(to_endpoint(fid), call);
}

ssize_t submit(struct fid_ep *fid, struct call *call)
{
	return submit_with(fid, call, direction_of(fid, call)->op_flags & allowed_flags(call));
}

ssize_t submit_injected(struct fid_ep *fid, struct call *call)
{
	call->flags |= FI_INJECT;
	return run(to_endpoint(fid), call);
}

int call_set_buffer(struct call *call, const struct iovec *iov, void **desc, size_t count)
{
	if (count > 1)
		return refuse(EP_DATA, FI_EINVAL, "a call has one buffer, and not %zu", count);
	if (count) {
		call->buf = iov->iov_base;
		call->len = iov->iov_len;
		call->desc = desc ? *desc : NULL;
	}
	return 0;
}
