// SPDX-License-Identifier: MIT

#include "arrival.h"
#include "failure.h"
#include "match.h"
#include "send.h"
#include "window.h"

static void sweep_peer(struct peer *peer)
{
	peer->swept = true;
	send_abort(peer);
	window_abort(peer);
	arrival_abort(peer);
	queue_drop_backlog(peer);
}

void failure_sweep(struct endpoint *ep)
{
	struct peer *peer;

	if (ep->stopped)
		return;
	ep->needs_sweep = false;
	ep->stopped = ep->cause;
	if (ep->stopped)
		queue_stop(ep);
	match_abort(ep);
	for (peer = TAILQ_FIRST(&ep->peers); peer; peer = TAILQ_NEXT(peer, node)) {
		peer->cause = peer->cause ?: ep->cause;
		if (peer->cause && (!peer->swept || ep->stopped))
			sweep_peer(peer);
	}
}

/* A working endpoint has been seen at its entry since, so it is likely to have gone. */
static bool is_replaced(const struct peer *peer)
{
	const struct peer *newer = peer->ep->by_index[peer->address.index];

	while (newer != peer && newer->cause)
		newer = newer->older;
	return newer != peer;
}

static bool is_awaited(const struct peer *peer)
{
	return peer->posted || peer->peeked || peer->open_windows || is_replaced(peer) ||
	       !TAILQ_EMPTY(&peer->offered) || !TAILQ_EMPTY(&peer->early);
}

/*
 * The kernel notices that a peer has gone only when a request to it fails, and one that waits for
 * a message has none under way. So it sends one each tick. An empty write is answered by the
 * peer's kernel, and costs a peer that is busy computing no buffer. But it cannot tell who has the
 * entry now, so ever more rarely a packet is sent in its place.
 */
static void probe(struct peer *peer)
{
	uint32_t silence = peer->silence;

	peer->silence = is_awaited(peer) ? silence + 1 : 0;
	peer->peeked = false;
	if (!silence || !peer->silence || !queue_is_idle(peer))
		return;
	if (powerof2(silence))
		queue_add_packet(peer, NULL, PACKET_CREDIT);
	else
		queue_add(peer, NULL, VERB_WRITE);
}

/*
 * An injected message that was lost with its peer gets an error entry with no context. Open MPI
 * crashes on such an entry. So it is made only if no other operation has reported the loss for some
 * seconds, by which time mpirun has ended a job that lost a rank.
 */
static void report_lost(struct peer *peer)
{
	struct op *op;

	if (!peer->report_in || --peer->report_in || peer->reported)
		return;
	op = op_new(peer->ep, peer, &(struct call){ .flags = FI_SEND | FI_COMPLETION });
	if (op)
		op_end(op, peer->cause);
	else
		peer->report_in = 1;
}

static bool is_still_named(const struct peer *peer)
{
	const struct address *address = av_find(peer->ep->av, peer->named_as);

	return address && !memcmp(address, &peer->address, sizeof(*address));
}

/* The last of an entry stays, to show that the next has had a predecessor. */
static bool can_be_forgotten(const struct peer *peer)
{
	return peer->swept && queue_is_idle(peer) && !peer->kept && !peer->report_in &&
	       (peer->older || peer->ep->by_index[peer->address.index] != peer) &&
	       !is_still_named(peer);
}

void failure_tick(struct endpoint *ep)
{
	struct peer *peer, *next;
	struct ibv_qp_attr attr;

	/* A device that is removed flushes nothing. */
	if (keel_query_qp(ep->queue.qp, &attr) || attr.qp_state != IBV_QPS_RTS) {
		endpoint_blame(ep);
		return;
	}
	for (peer = TAILQ_FIRST(&ep->peers); peer; peer = next) {
		next = TAILQ_NEXT(peer, node);
		if (!peer->cause)
			probe(peer);
		else if (can_be_forgotten(peer))
			peer_free(peer);
		else
			report_lost(peer);
	}
}
