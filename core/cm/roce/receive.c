// SPDX-License-Identifier: GPL-2.0
/* Finds the id or the listener that a message is for, and makes it an input of the state table. */

#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/siphash.h>

#include "base/counter.h"
#include "base/gid.h"
#include "base/port.h"
#include "roce.h"

#define WAIT_UNIT_NS 4096ULL

/* Passive ids by what their peer calls them, to know a request that has come before. */
static DEFINE_HASHTABLE(requests, 12);
static DEFINE_SPINLOCK(requests_lock);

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

/* Software devices that have a GID in common are one to a peer, and either may get its message. */
static bool is_same_gid(const struct keel_cm_id *id, const struct keel_gid *gid)
{
	const struct keel_gid *ours = id->resolution.path.sgid;

	if (ours == gid)
		return true;
	return ours && id->device->transport == &cm_roce_transport &&
	       ours->port->dev->attr.follows_paths && gid->port->dev->attr.follows_paths &&
	       rcu_access_pointer(ours->netdev) &&
	       rcu_access_pointer(ours->netdev) == rcu_access_pointer(gid->netdev) &&
	       ipv6_addr_equal(&ours->addr, &gid->addr);
}

static bool is_with_sender(const struct keel_cm_id *id, const struct delivery *delivery)
{
	const struct keel_path *path = &id->resolution.path;

	return is_same_gid(id, delivery->from->gid) &&
	       ipv6_addr_equal(&path->dest.dgid, &delivery->from->peer) &&
	       (id->qp_type == KEEL_QP_UD) == is_lookup(&delivery->message);
}

/* What this reads of an id does not change while the id is in the table. */
static struct roce_connection *find_request(const struct delivery *delivery, u64 key)
{
	struct roce_connection *conn;

	lockdep_assert_held(&requests_lock);
	hash_for_each_possible(requests, conn, node, key) {
		if (conn->peer_id == delivery->message.sender_id &&
		    is_with_sender(conn->id, delivery))
			return conn;
	}
	return NULL;
}

/* False if the same request has just come by another device that has the GID. */
static bool list_request(struct roce_connection *conn, const struct delivery *delivery)
{
	u64 key = key_of(delivery);

	guard(spinlock)(&requests_lock);
	if (find_request(delivery, key))
		return false;
	hash_add(requests, &conn->node, key);
	return true;
}

void roce_unlist_request(struct roce_connection *conn)
{
	if (!conn->id->passive)
		return;
	guard(spinlock)(&requests_lock);
	hash_del(&conn->node);
}

/* These two return the id locked and with a reference. The message may still not be for it. */
static struct keel_cm_id *find_by_sender(const struct delivery *delivery)
{
	u64 key = key_of(delivery);
	struct keel_cm_id *id;

	scoped_guard(spinlock, &requests_lock) {
		struct roce_connection *conn = find_request(delivery, key);

		id = conn ? keel_cm_get(conn->id) : NULL;
	}
	return cm_id_lock_live(id);
}

static struct keel_cm_id *find_by_receiver(const struct delivery *delivery)
{
	return cm_id_find(roce_local_id(delivery->message.receiver_id));
}

static bool is_for(const struct keel_cm_id *id, const struct delivery *delivery)
{
	const struct roce_connection *conn = id->transport_data;
	const struct cm_message *message = &delivery->message;

	lockdep_assert_held(&id->lock);
	if (!conn || !is_with_sender(id, delivery))
		return false;
	/* Once the peer has named itself, all else is late or not from it. */
	if (conn->peer_id && conn->peer_id != message->sender_id)
		return false;
	return message->kind != CM_DREQ || message->qpn == id->agreed.qpn;
}

/* Answers without keeping anything. */
static void answer_without_id(const struct delivery *delivery, struct cm_message *answer)
{
	const struct cm_message *message = &delivery->message;
	u8 mad[CM_MAD_SIZE];

	answer->transaction = message->transaction;
	answer->sender_id = message->receiver_id;
	answer->receiver_id = message->sender_id;
	answer->service = message->service;
	cm_message_encode(answer, mad);
	mad_queue_send(gsi_queue(delivery->device), delivery->from, mad, NULL, true);
}

/* @detail is one byte, for the reasons that have one. */
static void reject_without_id(const struct delivery *delivery, enum cm_reject_reason reason,
			      u8 detail)
{
	bool lookup = is_lookup(&delivery->message);

	answer_without_id(delivery, &(struct cm_message){
		.kind		= lookup ? CM_SIDR_REP : CM_REJ,
		.subject	= delivery->message.kind == CM_REP ? CM_ABOUT_REP : CM_ABOUT_REQ,
		.reason		= lookup ? CM_SIDR_NO_SERVICE : reason,
		.detail		= (u64)detail << 56,
		.detail_length	= !!detail,
	});
}

static struct keel_conn_param conn_param_in(const struct cm_message *message)
{
	return (struct keel_conn_param){
		.private_data		= message->data,
		.private_data_len	= message->data_length,
		.qpn			= message->qpn,
		.qkey			= message->qkey,
		.initiator_depth	= message->responder_resources,
		.responder_resources	= message->initiator_depth,
		.retry_cnt		= message->retry_cnt,
		.rnr_retry		= message->rnr_retry,
		.srq			= message->srq,
		.flow_control		= message->flow_control,
		.vendor_id		= message->vendor_id,
		.options		= message->options,
	};
}

/* For a request or a reply. */
static void take_param(struct keel_cm_id *id, const struct cm_message *message)
{
	struct roce_connection *conn = id->transport_data;
	u32 limit = id->device->dev->attr.max_rd_atomic;

	conn->peer_id = message->sender_id;
	id->agreed.dest_qpn = message->qpn;
	id->agreed.sq_psn = message->psn;
	id->agreed.rnr_retry = message->rnr_retry;
	id->agreed.max_rd_atomic = min(message->responder_resources, limit);
	id->agreed.max_dest_rd_atomic = min(message->initiator_depth, limit);
}

/* The addresses in a request, as the interface that it came by sees them. */
struct request_ends {
	struct keel_domain domain;
	struct keel_endpoint local;
	struct keel_endpoint peer;
	enum keel_mtu largest_mtu;
};

/* Under RCU. The header must name the addresses of the packet, or this host's loopback. */
static bool read_ends(const struct delivery *delivery, struct request_ends *ends)
{
	const struct cm_message *message = &delivery->message;
	const struct gsi_address *from = delivery->from;
	const struct net_device *netdev = rcu_dereference(from->gid->netdev);

	if (!netdev || !cm_ip_header_decode(message->data, &ends->peer, &ends->local.addr))
		return false;
	ends->domain = keel_domain_of(netdev);
	ends->largest_mtu = keel_interface_mtu(from->gid->port, netdev);
	ends->local.port = message->service;
	ends->local.scope = keel_addr_is_link_local(&ends->local.addr) ? netdev->ifindex : 0;
	ends->peer.scope = keel_addr_is_link_local(&ends->peer.addr) ? netdev->ifindex : 0;

	if (message->kind == CM_REQ && !(ipv6_addr_equal(&message->sender_gid, &from->peer) &&
					 ipv6_addr_equal(&message->receiver_gid, &from->gid->addr)))
		return false;
	if (keel_addr_is_loopback(&ends->local.addr))
		return ipv6_addr_equal(&from->peer, &from->gid->addr);
	return ipv6_addr_equal(&ends->local.addr, &from->gid->addr) &&
	       ipv6_addr_equal(&ends->peer.addr, &from->peer);
}

/* Fills in a request's new id. */
static int adopt_request(struct keel_cm_id *id, const struct delivery *delivery,
			 const struct request_ends *ends)
{
	const struct cm_message *message = &delivery->message;
	struct roce_connection *conn;
	struct keel_destination *dest;

	keel_gid_hold(delivery->from->gid);
	if (cm_attach(id, delivery->from->gid))
		return -ENODEV;
	conn = roce_connection_alloc(id);
	if (!conn)
		return -ENOMEM;
	conn->transaction = message->transaction;

	id->domain.vrf = ends->domain.vrf;
	id->local = ends->local;
	id->peer = ends->peer;
	take_param(id, message);
	id->agreed.mtu = message->mtu ?: ends->largest_mtu;
	id->agreed.retry_cnt = message->retry_cnt;
	if (!id->own_ack_timeout)
		id->agreed.ack_timeout = message->ack_timeout;

	dest = &cm_path(id)->dest;
	dest->dgid = delivery->from->peer;
	dest->flow_label = message->flow_label;
	dest->hop_limit = message->hop_limit;
	/* A look-up names no class, so its answer goes in that of its packet. */
	if (!id->own_traffic_class)
		dest->traffic_class = is_lookup(message) ? delivery->from->traffic_class :
							   message->traffic_class;
	return list_request(conn, delivery) ? 0 : -EEXIST;
}

static bool suits(const struct keel_cm_id *listener, const struct cm_message *message)
{
	if (is_lookup(message))
		return listener->qp_type == KEEL_QP_UD;
	return listener->qp_type == KEEL_QP_RC + message->unreliable && message->unreliable <= 1;
}

/* Returns it with a reference. Outside RCU, ends->domain.net lasts only while that listens. */
static struct keel_cm_id *get_listener(const struct delivery *delivery, struct request_ends *ends)
{
	const struct cm_message *message = &delivery->message;

	guard(rcu)();
	if (!read_ends(delivery, ends) ||
	    (message->kind == CM_REQ && (!message->mtu || message->mtu > KEEL_MTU_4096)))
		return ERR_PTR(-EPROTO);
	if (message->service > U32_MAX)
		return NULL;
	return cm_port_get_listener(&ends->domain, message->service >> 16, &ends->local);
}

static bool listens_for(const struct keel_cm_id *listener, const struct delivery *delivery)
{
	return cm_is_listening(listener) && cm_device_suits(delivery->device, listener) &&
	       (!listener->device || listener->device->transport == &cm_roce_transport);
}

/* A request that fails here gets no answer, so the peer repeats it. */
static int queue_request(struct keel_cm_id *listener, const struct delivery *delivery,
			 const struct request_ends *ends)
{
	struct keel_cm_id *id __free(cm_id) = cm_id_spawn(listener);
	struct keel_conn_param param = conn_param_in(&delivery->message);
	int err;

	if (!id)
		return -ENOMEM;
	err = adopt_request(id, delivery, ends);
	if (err) {
		cm_id_release(id);
		return err;
	}
	param.private_data += CM_IP_HEADER_SIZE;
	param.private_data_len -= CM_IP_HEADER_SIZE;
	cm_queue_request(listener, id, &param);
	return 0;
}

/* @listener is locked, or NULL if the port has none. */
static void answer_request(struct keel_cm_id *listener, const struct delivery *delivery,
			   const struct request_ends *ends)
{
	bool listens = listener && listens_for(listener, delivery);

	if (!listens || !suits(listener, &delivery->message)) {
		count(delivery, KEEL_COUNT_CM_NO_LISTENER);
		reject_without_id(delivery, listens ? CM_REJ_WRONG_TRANSPORT : CM_REJ_NO_SERVICE,
				  0);
	} else if (delivery->message.mtu > ends->largest_mtu) {
		reject_without_id(delivery, CM_REJ_WRONG_MTU, ends->largest_mtu << 4);
	} else if (!cm_backlog_has_room(listener)) {
		count(delivery, KEEL_COUNT_CM_BACKLOG);
	} else {
		struct mem_cgroup *previous = set_active_memcg(listener->memcg);
		int err = queue_request(listener, delivery, ends);

		set_active_memcg(previous);
		if (err)
			count(delivery, err == -EEXIST ? KEEL_COUNT_CM_DUPLICATES :
							 KEEL_COUNT_CM_BACKLOG);
	}
}

static void take_new_request(const struct delivery *delivery)
{
	struct request_ends ends;
	struct keel_cm_id *listener = get_listener(delivery, &ends);

	if (IS_ERR(listener)) {
		count(delivery, KEEL_COUNT_CM_MALFORMED);
		reject_without_id(delivery, CM_REJ_WRONG_GID, 0);
		return;
	}
	listener = cm_id_lock_live(listener);
	answer_request(listener, delivery, &ends);
	if (listener)
		cm_id_unlock_put(listener);
}

/* The peer has said which MTU it can take, so ask again with that. */
static bool retry_with_smaller_mtu(struct keel_cm_id *id, const struct cm_message *rejection)
{
	struct roce_connection *conn = id->transport_data;
	u8 mtu = rejection->detail >> 60, mad[CM_MAD_SIZE];
	struct cm_message request;

	if (id->state != CM_REQUEST_SENT || rejection->reason != CM_REJ_WRONG_MTU ||
	    !rejection->detail_length || !mtu || mtu > id->agreed.mtu)
		return false;
	/* An equal one answers a try from before the last change. */
	if (mtu == id->agreed.mtu)
		return true;

	memcpy(mad, conn->last, CM_MAD_SIZE);
	cm_message_decode(&request, mad);
	request.mtu = mtu;
	id->agreed.mtu = mtu;
	cm_message_encode(&request, conn->last);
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
	struct roce_connection *conn = id->transport_data;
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
		take_param(id, message);
	if (input == CM_GOT_REJECT && row->event != KEEL_CM_DISCONNECTED) {
		explain_rejection(id, message);
		detail.status = message->reason;
	}
	if (input == CM_GOT_REPLY || input == CM_GOT_REJECT)
		detail.param = conn_param_in(message);

	/* An answer goes to whoever asked, under the transaction of the question. */
	if (row->duplicate && !id->passive && !conn->peer_id)
		conn->peer_id = message->sender_id;
	conn->transaction = message->transaction;
	cm_advance(id, input, &detail);
}

static bool is_request(const struct cm_message *message)
{
	return message->kind == CM_REQ || message->kind == CM_SIDR_REQ;
}

/* Returns false if no id has the connection that the message is about. */
static bool give_to_id(const struct delivery *delivery)
{
	const struct cm_message *message = &delivery->message;
	/* A peer that gives up before our reply does not know what we call the connection. */
	bool by_sender = is_request(message) || (message->kind == CM_REJ && !message->receiver_id);
	struct keel_cm_id *id __free(cm_id) = by_sender ? find_by_sender(delivery) :
							  find_by_receiver(delivery);

	if (!id || !is_for(id, delivery))
		return false;
	take_message(id, delivery);
	return true;
}

void roce_receive(struct cm_device *device, const struct gsi_address *from,
		  const u8 mad[CM_MAD_SIZE])
{
	struct delivery delivery = { device, from };
	const struct cm_message *message = &delivery.message;

	if (!cm_message_decode(&delivery.message, mad) || keel_addr_is_multicast(&from->peer)) {
		count(&delivery, KEEL_COUNT_CM_MALFORMED);
		return;
	}
	count(&delivery, KEEL_COUNT_CM_RECEIVED);

	if (give_to_id(&delivery))
		return;
	if (is_request(message)) {
		take_new_request(&delivery);
	} else {
		count(&delivery, KEEL_COUNT_CM_UNEXPECTED);
		if (message->kind == CM_REP)
			reject_without_id(&delivery, CM_REJ_UNKNOWN_ID, 0);
		else if (message->kind == CM_DREQ)
			answer_without_id(&delivery, &(struct cm_message){ .kind = CM_DREP });
	}
}
