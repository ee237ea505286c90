// SPDX-License-Identifier: MIT

#include <assert.h>

#include "message.h"

static_assert(sizeof(struct message) + 2 * sizeof(size_t) <= MESSAGE_COST,
	      "the credit must cover a message and what malloc() adds");

/* Counts a new message. False if its sender has gone beyond what it may have waiting here. */
bool message_admit(const struct message *message)
{
	struct peer *peer = message->peer;

	if (message->offered)
		return ++peer->offers <= SENDS_MAX;
	peer->spent += message->length + MESSAGE_COST;
	return peer->spent <= peer->ep->credit;
}

/* Returns one that can go on a list. NULL if there is no memory, which is the peer's end. */
struct message *message_keep(struct message *message)
{
	size_t size = message->offered || message->receive ? 0 : message->length;
	struct message *kept;

	if (message->kept)
		return message;
	kept = malloc(sizeof(*kept) + size);
	if (!kept) {
		peer_blame(message->peer, CAUSE_NO_MEMORY);
		if (message->receive)
			op_end(message->receive, CAUSE_NO_MEMORY);
		return NULL;
	}
	*kept = *message;
	kept->payload = message->receive ? message->receive->call.buf : kept->copy;
	memcpy(kept->payload + message->start, message->payload, message->arrived);
	kept->kept = true;
	kept->peer->kept++;
	return kept;
}

/* @message has been kept. False if @part cannot belong to it. */
bool message_add_part(struct message *message, const struct message *part)
{
	if (message_is_whole(message) || part->offered || part->length != message->length ||
	    part->arrived > message->length - message->arrived)
		return false;
	memcpy(message->payload + part->start, part->payload, part->arrived);
	message->arrived += part->arrived;
	return true;
}

/* Its cost goes back with the next packet to the peer, or by itself if there is much of it. */
void message_drop(struct message *message)
{
	struct peer *peer = message->peer;

	if (message->offered)
		peer->offers--;
	else
		peer->owed += message->length + MESSAGE_COST;
	if (peer->owed >= peer->ep->credit / 2)
		queue_add_packet(peer, NULL, PACKET_CREDIT);
	if (message->kept) {
		peer->kept--;
		free(message);
	}
}
