// SPDX-License-Identifier: GPL-2.0
/* Finds the id or the listener that a message is for, and makes it an input of the state table. */

#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/siphash.h>

#include "base/counter.h"
#include "base/gid.h"
#include "base/netns.h"
#include "roce.h"

#define WAIT_UNIT_NS 4096ULL

/* Passive ids by what their peer calls them, to know a request that has come before. */
static DEFINE_HASHTABLE(requests, 12);

/* A message, and where it came from. */
struct delivery {
	struct cm_device *device;
	const struct gsi_address *from;
	struct cm_message message;
};

static void count(const struct delivery *delivery, enum keel_counter counter)
{
	keel_count(delivery->device->dev, counter);
}

static bool is_lookup(const struct cm_message *message)
{
	return message->kind == CM_SIDR_REQ || message->kind == CM_SIDR_REP;
}

/* Keyed, since the peer chooses both. */
static u64 key_of(const struct delivery *delivery)
{
	const __be32 *peer = delivery->from->peer.s6_addr32;
	static siphash_key_t secret;

	get_random_sleepable_once(&secret, sizeof(secret));
	return siphash_3u32((__force u32)peer[2], (__force u32)peer[3], delivery->message.sender_id,
			    &secret);
}

static bool is_with_sender(const struct keel_cm_id *id, const struct delivery *delivery)
{
	const struct keel_path *path = &id->resolution.path;

	return path->sgid == delivery->from->gid &&
	       ipv6_addr_equal(&path->dest.dgid, &delivery->from->peer) &&
	       (id->qp_type == KEEL_QP_UD) == is_lookup(&delivery->message);
}

static struct keel_cm_id *find_by_sender(const struct delivery *delivery)
{
	struct roce_conversation *conversation;

	hash_for_each_possible(requests, conversation, node, key_of(delivery)) {
		if (conversation->peer_id == delivery->message.sender_id &&
		    is_with_sender(conversation->id, delivery))
			return conversation->id;
	}
	return NULL;
}

static struct keel_cm_id *find_by_receiver(const struct delivery *delivery)
{
	const struct cm_message *message = &delivery->message;
	struct keel_cm_id *id = xa_load(&cm_ids, roce_local_id(message->receiver_id));
	const struct roce_conversation *conversation;

	if (!id || !id->transport_data || !is_with_sender(id, delivery))
		return NULL;
	conversation = id->transport_data;
	/* Once the peer has named itself, all else is late or not from it. */
	if (conversation->peer_id && conversation->peer_id != message->sender_id)
		return NULL;
	if (message->kind == CM_DREQ && message->qpn != id->terms.qpn)
		return NULL;
	return id;
}

/* Answers without keeping anything. */
static void answer_stranger(const struct delivery *delivery, struct cm_message *answer)
{
	const struct cm_message *message = &delivery->message;
	u8 mad[CM_MAD_SIZE];

	answer->transaction = message->transaction;
	answer->sender_id = message->receiver_id;
	answer->receiver_id = message->sender_id;
	answer->service = message->service;
	cm_message_encode(answer, mad);
	gsi_send(delivery->device, delivery->from, mad, NULL, true);
}

/* @detail is one byte, for the reasons that have one. */
static void turn_away(const struct delivery *delivery, enum cm_reject_reason reason, u8 detail)
{
	bool lookup = is_lookup(&delivery->message);

	answer_stranger(delivery, &(struct cm_message){
		.kind		= lookup ? CM_SIDR_REP : CM_REJ,
		.subject	= delivery->message.kind == CM_REP ? CM_ABOUT_REP : CM_ABOUT_REQ,
		.reason		= lookup ? CM_SIDR_NO_SERVICE : reason,
		.detail		= (u64)detail << 56,
		.detail_length	= !!detail,
	});
}

static struct keel_cm_offer offer_in(const struct cm_message *message)
{
	return (struct keel_cm_offer){
		.data		= message->data,
		.data_length	= message->data_length,
		.qpn		= message->qpn,
		.qkey		= message->qkey,
		.max_reads	= message->responder_resources,
		.max_peer_reads	= message->initiator_depth,
		.retries	= message->retries,
		.rnr_retries	= message->rnr_retries,
		.srq		= message->srq,
		.flow_control	= message->flow_control,
		.vendor_id	= message->vendor_id,
		.options	= message->options,
	};
}

/* For a request or a reply. */
static void take_offer(struct keel_cm_id *id, const struct cm_message *message)
{
	struct roce_conversation *conversation = id->transport_data;
	u32 limit = id->device->dev->attr.max_reads;

	conversation->peer_id = message->sender_id;
	id->terms.peer_qpn = message->qpn;
	id->terms.sq_psn = message->psn;
	id->terms.rnr_retries = message->rnr_retries;
	id->terms.max_reads = min(message->responder_resources, limit);
	id->terms.max_peer_reads = min(message->initiator_depth, limit);
}

/* What a request asks for, as the interface that it came by sees it. */
struct wish {
	struct keel_domain domain;
	struct keel_endpoint local;
	struct keel_endpoint peer;
	enum keel_mtu largest_mtu;
};

/* Under RCU. The header must name the addresses of the packet, or this host's loopback. */
static bool read_wish(const struct delivery *delivery, struct wish *wish)
{
	const struct cm_message *message = &delivery->message;
	const struct gsi_address *from = delivery->from;
	const struct net_device *netdev = rcu_dereference(from->gid->netdev);

	if (!netdev || !cm_ip_header_decode(message->data, &wish->peer, &wish->local.addr))
		return false;
	wish->domain = keel_domain_of(netdev);
	wish->largest_mtu = keel_netdev_mtu(netdev);
	wish->local.port = message->service;
	wish->local.scope = keel_addr_is_link_local(&wish->local.addr) ? netdev->ifindex : 0;
	wish->peer.scope = keel_addr_is_link_local(&wish->peer.addr) ? netdev->ifindex : 0;

	if (message->kind == CM_REQ && !(ipv6_addr_equal(&message->sender_gid, &from->peer) &&
					 ipv6_addr_equal(&message->receiver_gid, &from->gid->addr)))
		return false;
	if (keel_addr_is_loopback(&wish->local.addr))
		return ipv6_addr_equal(&from->peer, &from->gid->addr);
	return ipv6_addr_equal(&wish->local.addr, &from->gid->addr) &&
	       ipv6_addr_equal(&wish->peer.addr, &from->peer);
}

static struct keel_cm_id *spawn(struct keel_cm_id *listener, const struct delivery *delivery,
				const struct wish *wish)
{
	const struct cm_message *message = &delivery->message;
	struct keel_cm_id *id = cm_id_spawn(listener);
	struct roce_conversation *conversation;
	struct keel_destination *dest;

	if (!id)
		return NULL;
	keel_gid_hold(delivery->from->gid);
	cm_attach(id, delivery->from->gid);
	conversation = roce_converse(id);
	if (!conversation) {
		cm_id_free(id);
		return NULL;
	}
	conversation->transaction = message->transaction;
	hash_add(requests, &conversation->node, key_of(delivery));

	id->domain.vrf = wish->domain.vrf;
	id->local = wish->local;
	id->peer = wish->peer;
	take_offer(id, message);
	id->terms.mtu = message->mtu ?: wish->largest_mtu;
	id->terms.retries = message->retries;
	if (!id->own_ack_timeout)
		id->terms.ack_timeout = message->ack_timeout;

	dest = &cm_path(id)->dest;
	dest->dgid = delivery->from->peer;
	dest->flow_label = message->flow_label;
	dest->hop_limit = message->hop_limit;
	if (!id->own_traffic_class)
		dest->traffic_class = message->traffic_class;
	return id;
}

static bool suits(const struct keel_cm_id *listener, const struct cm_message *message)
{
	if (is_lookup(message))
		return listener->qp_type == KEEL_QP_UD;
	return listener->qp_type == KEEL_QP_RC + message->unreliable && message->unreliable <= 1;
}

/* The listener holds the namespace, which until then only RCU does. */
static struct keel_cm_id *find_listener(const struct delivery *delivery, struct wish *wish)
{
	const struct cm_message *message = &delivery->message;
	struct keel_cm_id *listener;

	guard(rcu)();
	if (!read_wish(delivery, wish) ||
	    (message->kind == CM_REQ && (!message->mtu || message->mtu > KEEL_MTU_4096)))
		return ERR_PTR(-EPROTO);
	if (!delivery->device->accepting || message->service > U32_MAX ||
	    !keel_netns_sees(wish->domain.net, delivery->device->dev))
		return NULL;
	listener = cm_port_find_listener(&wish->domain, message->service >> 16, &wish->local);
	if (listener && listener->device && listener->device->transport != &cm_roce_transport)
		return NULL;
	return listener;
}

static void offer_to(struct keel_cm_id *listener, const struct delivery *delivery,
		     const struct wish *wish)
{
	struct mem_cgroup *previous = set_active_memcg(listener->memcg);
	struct keel_cm_offer offer = offer_in(&delivery->message);
	struct keel_cm_id *id = spawn(listener, delivery, wish);

	offer.data += CM_IP_HEADER_SIZE;
	offer.data_length -= CM_IP_HEADER_SIZE;
	if (!id || cm_offer_request(listener, id, &offer))
		count(delivery, KEEL_COUNT_CM_BACKLOG);
	set_active_memcg(previous);
}

static void take_new_request(const struct delivery *delivery)
{
	struct wish wish;
	struct keel_cm_id *listener = find_listener(delivery, &wish);

	if (IS_ERR(listener)) {
		count(delivery, KEEL_COUNT_CM_MALFORMED);
		turn_away(delivery, CM_REJ_WRONG_GID, 0);
	} else if (!listener || !suits(listener, &delivery->message)) {
		count(delivery, KEEL_COUNT_CM_NO_LISTENER);
		turn_away(delivery, listener ? CM_REJ_WRONG_TRANSPORT : CM_REJ_NO_SERVICE, 0);
	} else if (delivery->message.mtu > wish.largest_mtu) {
		turn_away(delivery, CM_REJ_WRONG_MTU, wish.largest_mtu << 4);
	} else {
		offer_to(listener, delivery, &wish);
	}
}

/* The peer has said which MTU it can take, so ask again with that. */
static bool retry_with_smaller_mtu(struct keel_cm_id *id, const struct cm_message *rejection)
{
	struct roce_conversation *conversation = id->transport_data;
	u8 mtu = rejection->detail >> 60, mad[CM_MAD_SIZE];
	struct cm_message request;

	if (id->state != CM_REQUEST_SENT || rejection->reason != CM_REJ_WRONG_MTU ||
	    !rejection->detail_length || !mtu || mtu > id->terms.mtu)
		return false;
	/* An equal one answers a try from before the last change. */
	if (mtu == id->terms.mtu)
		return true;

	memcpy(mad, conversation->last, CM_MAD_SIZE);
	cm_message_decode(&request, mad);
	request.mtu = mtu;
	id->terms.mtu = mtu;
	cm_message_encode(&request, conversation->last);
	roce_send_again(id);
	return true;
}

static void explain_rejection(struct keel_cm_id *id, const struct cm_message *message)
{
	static const char *const reasons[] = {
		[CM_REJ_TIMEOUT]		= "it gave up waiting",
		[CM_REJ_UNKNOWN_ID]		= "it has forgotten the connection",
		[CM_REJ_NO_SERVICE]		= "nothing listens there",
		[CM_REJ_WRONG_TRANSPORT]	= "the listener is for another type of QP",
		[CM_REJ_STALE]			= "it takes the connection for an old one",
		[CM_REJ_WRONG_GID]		= "it does not accept the addresses",
		[CM_REJ_WRONG_MTU]		= "it does not accept the MTU",
		[KEEL_CM_REJECT_CONSUMER]	= "the program said no",
	};
	u64 reason = message->reason;

	if (is_lookup(message))
		reason = reason == CM_SIDR_NO_SERVICE ? CM_REJ_NO_SERVICE : KEEL_CM_REJECT_CONSUMER;
	cm_refuse(id, -ECONNREFUSED, "%pISc port %u rejected id %u with reason %llu: %s",
		  keel_printable(&id->peer.addr), id->peer.port, id->index, message->reason,
		  (reason < ARRAY_SIZE(reasons) ? reasons[reason] : NULL) ?: "no more is known");
}

static enum cm_input input_of(const struct cm_message *message)
{
	static const u8 inputs[] = {
		[CM_REQ - CM_REQ]	= CM_GOT_REQUEST,
		[CM_MRA - CM_REQ]	= CM_GOT_WAIT,
		[CM_REJ - CM_REQ]	= CM_GOT_REJECT,
		[CM_REP - CM_REQ]	= CM_GOT_REPLY,
		[CM_RTU - CM_REQ]	= CM_GOT_READY,
		[CM_DREQ - CM_REQ]	= CM_GOT_DISCONNECT,
		[CM_DREP - CM_REQ]	= CM_GOT_DISCONNECTED,
		[CM_SIDR_REQ - CM_REQ]	= CM_GOT_REQUEST,
		[CM_SIDR_REP - CM_REQ]	= CM_GOT_REPLY,
	};

	if (message->kind == CM_SIDR_REP && message->reason != CM_SIDR_FOUND)
		return CM_GOT_REJECT;
	return inputs[message->kind - CM_REQ];
}

static void take_message(struct keel_cm_id *id, const struct delivery *delivery)
{
	struct roce_conversation *conversation = id->transport_data;
	const struct cm_message *message = &delivery->message;
	struct cm_detail detail = {
		.wait_ms = div_u64(WAIT_UNIT_NS << message->wait, NSEC_PER_MSEC),
	};
	enum cm_input input = input_of(message);
	const struct cm_transition *row;

	/* Only a connected peer asks to disconnect, so its word that it was ready is lost. */
	if (input == CM_GOT_DISCONNECT && id->state == CM_REPLY_SENT)
		cm_advance(id, CM_GOT_READY, NULL);
	if (input == CM_GOT_REJECT && retry_with_smaller_mtu(id, message))
		return;

	row = cm_transition_find(id->state, input);
	if (!row || (input == CM_GOT_REPLY && id->passive)) {
		count(delivery, KEEL_COUNT_CM_UNEXPECTED);
		return;
	}
	if (row->duplicate)
		count(delivery, KEEL_COUNT_CM_DUPLICATES);
	else if (input == CM_GOT_REPLY)
		take_offer(id, message);
	if (input == CM_GOT_REJECT && row->event != KEEL_CM_DISCONNECTED) {
		explain_rejection(id, message);
		detail.status = message->reason;
	}
	if (input == CM_GOT_REPLY || input == CM_GOT_REJECT)
		detail.offer = offer_in(message);

	/* An answer goes to whoever asked, under the transaction of the question. */
	conversation->peer_id = conversation->peer_id ?: (row->duplicate ? message->sender_id : 0);
	conversation->transaction = message->transaction;
	cm_advance(id, input, &detail);
}

void roce_receive(struct cm_device *device, const struct gsi_address *from,
		  const u8 mad[CM_MAD_SIZE])
{
	struct delivery delivery = { device, from };
	const struct cm_message *message = &delivery.message;
	bool is_request;
	struct keel_cm_id *id;

	if (!cm_message_decode(&delivery.message, mad) || keel_addr_is_multicast(&from->peer)) {
		count(&delivery, KEEL_COUNT_CM_MALFORMED);
		return;
	}
	count(&delivery, KEEL_COUNT_CM_RECEIVED);

	/* One who gives up before our reply does not know what we call the connection. */
	is_request = message->kind == CM_REQ || message->kind == CM_SIDR_REQ;
	if (is_request || (message->kind == CM_REJ && !message->receiver_id))
		id = find_by_sender(&delivery);
	else
		id = find_by_receiver(&delivery);

	if (id) {
		take_message(id, &delivery);
	} else if (is_request) {
		take_new_request(&delivery);
	} else {
		count(&delivery, KEEL_COUNT_CM_UNEXPECTED);
		if (message->kind == CM_REP)
			turn_away(&delivery, CM_REJ_UNKNOWN_ID, 0);
		else if (message->kind == CM_DREQ)
			answer_stranger(&delivery, &(struct cm_message){ .kind = CM_DREP });
	}
}
