// SPDX-License-Identifier: MIT

#include "endpoint.h"

static struct peer *add(struct endpoint *ep, struct address address)
{
	struct peer *peer = malloc(sizeof(*peer));

	if (!peer)
		return NULL;
	*peer = (struct peer){
		.ep		= ep,
		.address	= address,
		.older		= ep->by_index[address.index],
		.untried	= ep->by_index[address.index],
		.named_as	= FI_ADDR_NOTAVAIL,
		.credit		= ep->credit,
		.backlog	= TAILQ_HEAD_INITIALIZER(peer->backlog),
		.offered	= TAILQ_HEAD_INITIALIZER(peer->offered),
		.early		= TAILQ_HEAD_INITIALIZER(peer->early),
		.unexpected	= TAILQ_HEAD_INITIALIZER(peer->unexpected),
		.matched	= TAILQ_HEAD_INITIALIZER(peer->matched),
		.windows	= TAILQ_HEAD_INITIALIZER(peer->windows),
	};
	ep->by_index[address.index] = peer;
	TAILQ_INSERT_TAIL(&ep->peers, peer, node);
	return peer;
}

/* Makes it if it is new. NULL if there is no memory for that. */
struct peer *peer_find(struct endpoint *ep, struct address address)
{
	struct peer *peer = ep->by_index[address.index];

	while (peer && peer->address.epoch != address.epoch)
		peer = peer->older;
	return peer ?: add(ep, address);
}

/* Gives the peer up. Its operations end in the next sweep, so a caller's lists stay as they are. */
void peer_blame(struct peer *peer, enum cause cause)
{
	if (peer->cause)
		return;
	log_warning(EP_DATA, "entry %u of job %u: %s", peer->address.index,
		    peer->ep->domain->job.id, cause_text(cause));
	peer->cause = cause;
	peer->ep->needs_sweep = true;
}

/* Nothing may refer to it. */
void peer_free(struct peer *peer)
{
	struct peer **link = &peer->ep->by_index[peer->address.index];

	while (*link != peer)
		link = &(*link)->older;
	*link = peer->older;
	TAILQ_REMOVE(&peer->ep->peers, peer, node);
	free(peer);
}
