// SPDX-License-Identifier: MIT

#include "arrival.h"
#include "match.h"
#include "send.h"
#include "window.h"

/* No sender can be further ahead of the message that is missing. */
#define MAX_LEAD (SENDS_MAX + CREDIT_MAX / MESSAGE_COST)

/* The last that is held back and is not later. Most come nearly in order. */
static struct message *find_place(struct peer *peer, uint32_t number)
{
	struct message *before = TAILQ_LAST(&peer->early, messages);

	while (before && (int32_t)(before->number - number) > 0)
		before = TAILQ_PREV(before, messages, node);
	return before;
}

static void hold_back(struct message *message, struct message *before)
{
	struct peer *peer = message->peer;

	if (message->number == peer->next_expected)
		match_ahead(message);
	message = message_keep(message);
	if (message && before)
		TAILQ_INSERT_AFTER(&peer->early, before, message, node);
	else if (message)
		TAILQ_INSERT_HEAD(&peer->early, message, node);
}

static bool is_due(const struct message *message)
{
	return message->number == message->peer->next_expected && message_is_whole(message);
}

static void match_those_due(struct peer *peer)
{
	struct message *message;

	while (!peer->cause && (message = TAILQ_FIRST(&peer->early)) && is_due(message)) {
		TAILQ_REMOVE(&peer->early, message, node);
		peer->next_expected++;
		match_message(message);
	}
}

static bool take_in_order(struct peer *peer, struct message *part)
{
	struct message *before = find_place(peer, part->number);

	if (before && before->number == part->number) {
		if (!message_add_part(before, part))
			return false;
	} else if (!message_admit(part)) {
		return false;
	} else if (is_due(part)) {
		peer->next_expected++;
		match_message(part);
	} else {
		hold_back(part, before);
	}
	match_those_due(peer);
	return true;
}

static bool lies_within(const struct message *part)
{
	if (part->offered)
		return !part->start && !part->arrived;
	return part->length <= EAGER_MAX && (uint64_t)part->start + part->arrived <= part->length;
}

static bool on_message(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	const struct header *header = &packet->header;
	bool tagged = le16toh(header->flags) & HEADER_TAGGED;
	bool has_cq_data = le16toh(header->flags) & HEADER_CQ_DATA;
	struct message message = {
		.peer		= peer,
		.payload	= (char *)packet->payload,
		.flags		= (tagged ? FI_TAGGED : 0) | (has_cq_data ? FI_REMOTE_CQ_DATA : 0),
		.tag		= tagged ? le64toh(header->tag) : 0,
		.cq_data	= le64toh(header->cq_data),
		.length		= le64toh(header->length),
		.number		= le32toh(header->message),
		.start		= le32toh(header->start),
		.arrived	= size,
		.offered	= header->type == PACKET_OFFER,
	};

	return lies_within(&message) && message.number - peer->next_expected <= MAX_LEAD &&
	       take_in_order(peer, &message);
}

static bool on_grant(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	return send_on_grant(peer, &packet->header);
}

static bool on_notice(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	struct op *op = op_new(peer->ep, peer, &(struct call){
		.flags	 = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA | FI_COMPLETION,
		.cq_data = le64toh(packet->header.cq_data),
	});

	if (!op) {
		peer_blame(peer, CAUSE_NO_MEMORY);
		return true;
	}
	op->length = le64toh(packet->header.length);
	op->wanted = op->length;
	op_put(op);
	return true;
}

static bool on_credit(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	return true;
}

static bool on_gone(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	peer_blame(peer, CAUSE_PEER_GONE);
	return true;
}

/* Each returns false if the packet breaks the protocol. @size is that of the payload. */
static bool (*const handlers[PACKET_TYPES])(struct peer *peer, const struct buffer *packet,
					    uint32_t size) = {
	[PACKET_EAGER]	= on_message,
	[PACKET_OFFER]	= on_message,
	[PACKET_GRANT]	= on_grant,
	[PACKET_DATA]	= window_on_data,
	[PACKET_NOTICE]	= on_notice,
	[PACKET_CREDIT]	= on_credit,
	[PACKET_GONE]	= on_gone,
};

static bool handle(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	uint32_t credit = le32toh(packet->header.credit);

	if (packet->header.version != PROTOCOL_VERSION || packet->header.type >= PACKET_TYPES ||
	    credit > peer->ep->credit - peer->credit)
		return false;
	peer->credit += credit;
	peer->silence = 0;
	return handlers[packet->header.type](peer, packet, size);
}

static void take_packet(struct endpoint *ep, uint32_t index, const struct buffer *packet,
			uint32_t size)
{
	const struct address from = { index, le32toh(packet->header.from_epoch) };
	uint32_t epoch = le32toh(packet->header.to_epoch);
	struct peer *peer = peer_find(ep, from);

	/* There is no peer to give up, and the packet cannot be had again. */
	if (!peer) {
		log_warning(EP_DATA, "there is no memory for a new peer");
		endpoint_blame(ep);
	} else if (epoch != ep->address.epoch || peer->cause) {
		if (packet->header.type != PACKET_GONE)
			queue_say_gone(peer, epoch);
	} else if (!handle(peer, packet, size)) {
		peer_blame(peer, CAUSE_PEER_GARBLED);
	}
}

/* A write has no header to name an epoch, but its window's number is unique in the endpoint. */
static void take_write(struct endpoint *ep, uint32_t index, const struct ibv_wc *wc)
{
	for (struct peer *peer = ep->by_index[index]; peer; peer = peer->older) {
		if (!peer->cause && window_on_write(peer, le32toh(wc->imm_data), wc->byte_len)) {
			peer->silence = 0;
			return;
		}
	}
}

/* Any QP of the job can send here, and need not be an endpoint of this provider. */
void arrival_take(struct endpoint *ep, const struct ibv_wc *wc)
{
	const struct buffer *packet = &ep->queue.buffers[wc->wr_id];
	uint32_t index = keel_wc_src_id(wc);
	bool is_write = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM;

	if (wc->status || index >= ep->domain->job.entries ||
	    (!is_write && wc->byte_len < sizeof(packet->header)))
		FI_WARN_SPARSE(&keel_provider, FI_LOG_EP_DATA, "dropping a foreign packet\n");
	else if (is_write)
		take_write(ep, index, wc);
	else
		take_packet(ep, index, packet, wc->byte_len - sizeof(packet->header));
	queue_post_receive(&ep->queue, wc->wr_id);
}

/* The messages that these wait for will not come. */
void arrival_abort(struct peer *peer)
{
	struct message *message;

	while ((message = TAILQ_FIRST(&peer->early))) {
		TAILQ_REMOVE(&peer->early, message, node);
		if (message->receive)
			op_end(message->receive, peer->cause);
		message_drop(message);
	}
}
