// SPDX-License-Identifier: GPL-2.0
/* What the state table's outputs are as messages, and what their terms are to a QP. */

#include "base/counter.h"
#include "roce.h"

/* What a peer is asked to wait while our client thinks: about a minute. */
#define THINKING_TIME 24

/* So that a peer does not meet an id that it remembers from before our reboot. */
static u32 id_salt(void)
{
	static u32 salt;

	get_random_sleepable_once(&salt, sizeof(salt));
	return salt | BIT(31);
}

/* Never 0. It is its own inverse, for finding an id by what the peer calls it. */
u32 roce_local_id(u32 index)
{
	return index ^ id_salt();
}

struct roce_conversation *roce_converse(struct keel_cm_id *id)
{
	struct roce_conversation *conversation = kzalloc(sizeof(*conversation), GFP_KERNEL_ACCOUNT);

	if (conversation)
		conversation->id = id;
	id->transport_data = conversation;
	id->terms.rq_psn = get_random_u32() >> 8;
	return conversation;
}

static int begin(struct keel_cm_id *id, const struct keel_cm_offer *offer)
{
	struct roce_conversation *conversation;

	if (id->passive)
		return 0;
	conversation = roce_converse(id);
	if (!conversation)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	conversation->transaction = get_random_u64();
	return 0;
}

static void forget(struct keel_cm_id *id)
{
	struct roce_conversation *conversation = id->transport_data;

	if (conversation)
		hlist_del_init(&conversation->node);
	kfree(conversation);
	id->transport_data = NULL;
}

static enum cm_kind kind_of(const struct keel_cm_id *id, enum cm_output output)
{
	static const u8 kinds[] = {
		[CM_SAY_REQUEST]	= CM_REQ,
		[CM_SAY_WAIT]		= CM_MRA,
		[CM_SAY_REPLY]		= CM_REP,
		[CM_SAY_READY]		= CM_RTU,
		[CM_SAY_REJECT]		= CM_REJ,
		[CM_SAY_DISCONNECT]	= CM_DREQ,
		[CM_SAY_DISCONNECTED]	= CM_DREP,
	};

	if (id->qp_type == KEEL_QP_UD)
		return output == CM_SAY_REQUEST ? CM_SIDR_REQ : CM_SIDR_REP;
	return kinds[output];
}

static unsigned int data_room(const struct keel_cm_id *id, enum cm_output output)
{
	return cm_message_room(kind_of(id, output)) -
	       (output == CM_SAY_REQUEST ? CM_IP_HEADER_SIZE : 0);
}

/* For a request or a reply. What we offer becomes our side of the terms. */
static void make_offer(struct keel_cm_id *id, const struct keel_cm_offer *offer,
		       struct cm_message *message)
{
	struct cm_terms *terms = &id->terms;

	terms->qpn = offer->qpn & KEEL_MULTICAST_QPN;
	terms->qkey = offer->qkey ?: KEEL_CM_QKEY;
	terms->max_reads = offer->max_reads;
	terms->max_peer_reads = offer->max_peer_reads;

	message->guid = be64_to_cpu(id->device->dev->attr.guid);
	message->qpn = terms->qpn;
	message->qkey = terms->qkey;
	message->psn = terms->rq_psn;
	message->initiator_depth = offer->max_reads;
	message->responder_resources = offer->max_peer_reads;
	message->rnr_retries = min(offer->rnr_retries, 7);
	message->flow_control = offer->flow_control;
	message->srq = offer->srq;
	message->vendor_id = offer->vendor_id;
	message->options = offer->options;
}

static void make_request(struct keel_cm_id *id, const struct keel_cm_offer *offer,
			 struct cm_message *message, u8 *data)
{
	const struct keel_path *path = cm_path(id);

	make_offer(id, offer, message);
	id->terms.retries = min(offer->retries, 7);
	message->service = cm_service(id->space, id->peer.port);
	message->unreliable = id->qp_type == KEEL_QP_UC;
	message->retries = id->terms.retries;
	message->mtu = id->terms.mtu;
	message->ack_timeout = id->terms.ack_timeout;
	message->sender_gid = path->sgid->addr;
	message->receiver_gid = path->dest.dgid;
	message->flow_label = path->dest.flow_label;
	message->traffic_class = path->dest.traffic_class;
	message->service_level = cm_destination(id).service_level;
	message->hop_limit = path->dest.hop_limit;

	cm_ip_header_encode(data, &id->local, &id->peer.addr);
	if (offer->data_length)
		memcpy(data + CM_IP_HEADER_SIZE, offer->data, offer->data_length);
	message->data = data;
	message->data_length = CM_IP_HEADER_SIZE + offer->data_length;
}

static void make_rejection(struct keel_cm_id *id, const struct cm_transition *row,
			   const struct cm_detail *detail, struct cm_message *message)
{
	message->subject = row->from == CM_REQUEST_RECEIVED || row->input == CM_GOT_REQUEST ?
				   CM_ABOUT_REQ :
			   row->from == CM_REPLY_RECEIVED || row->input == CM_GOT_REPLY ?
				   CM_ABOUT_REP : CM_ABOUT_OTHER;

	if (id->qp_type == KEEL_QP_UD) {
		message->reason = CM_SIDR_REJECTED;
	} else if (row->duplicate) {
		message->reason = CM_REJ_STALE;
	} else if (row->input == CM_TIME_OUT || row->from == CM_REQUEST_SENT) {
		/* We may not know the peer's id, so it finds ours by our GUID. */
		message->reason = CM_REJ_TIMEOUT;
		message->detail = be64_to_cpu(id->device->dev->attr.guid);
		message->detail_length = sizeof(message->detail);
	} else {
		message->reason = detail->status ?: KEEL_CM_REJECT_CONSUMER;
	}
}

static void send_mad(struct keel_cm_id *id, const u8 *mad, bool repeated)
{
	const struct keel_path *path = cm_path(id);
	const struct gsi_address to = { path->sgid, path->dest.dgid, path->dest.traffic_class };

	gsi_send(id->device, &to, mad, &id->owner, repeated);
}

void roce_send_again(struct keel_cm_id *id)
{
	const struct roce_conversation *conversation = id->transport_data;

	send_mad(id, conversation->last, true);
}

static void repeat(struct keel_cm_id *id)
{
	keel_count(id->device->dev, KEEL_COUNT_CM_RETRIES);
	roce_send_again(id);
}

static void say(struct keel_cm_id *id, const struct cm_transition *row,
		const struct cm_detail *detail)
{
	struct roce_conversation *conversation = id->transport_data;
	u8 mad[CM_MAD_SIZE], data[CM_MAD_SIZE];
	struct cm_message message;

	if (row->output == CM_SAY_AGAIN) {
		roce_send_again(id);
		return;
	}
	/* A look-up is over when it has been answered, and has nothing to reject. */
	if (id->qp_type == KEEL_QP_UD && row->duplicate)
		return;

	message = (struct cm_message){
		.kind		= kind_of(id, row->output),
		.transaction	= conversation->transaction,
		.sender_id	= roce_local_id(id->index),
		.receiver_id	= conversation->peer_id,
		.service	= cm_service(id->space, id->local.port),
		.qpn		= id->terms.peer_qpn,
		.subject	= id->passive ? CM_ABOUT_REQ : CM_ABOUT_REP,
		.wait		= THINKING_TIME,
		.ack_timeout	= id->device->dev->attr.ack_delay,
	};
	if (row->input < CM_TIME_OUT) {
		message.data = detail->offer.data;
		message.data_length = detail->offer.data_length;
	}
	if (row->output == CM_SAY_REQUEST)
		make_request(id, &detail->offer, &message, data);
	else if (row->output == CM_SAY_REPLY)
		make_offer(id, &detail->offer, &message);
	else if (row->output == CM_SAY_REJECT)
		make_rejection(id, row, detail, &message);
	else if (row->output == CM_SAY_DISCONNECT)
		message.transaction = get_random_u64();

	cm_message_encode(&message, mad);
	if (!row->duplicate)
		memcpy(conversation->last, mad, CM_MAD_SIZE);
	send_mad(id, mad, row->duplicate);
}

static u32 datagram_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr)
{
	attr->qkey = id->terms.qkey ?: KEEL_CM_QKEY;
	if (attr->state == KEEL_QP_INIT)
		return KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_QKEY;
	return attr->state == KEEL_QP_RTS ? KEEL_QP_SQ_PSN : 0;
}

static u32 connected_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr)
{
	const struct cm_terms *terms = &id->terms;
	bool reliable = id->qp_type == KEEL_QP_RC;

	if (attr->state == KEEL_QP_INIT) {
		if (id->transport_data)
			attr->access = IB_UVERBS_ACCESS_REMOTE_WRITE;
		if (terms->max_peer_reads)
			attr->access |= IB_UVERBS_ACCESS_REMOTE_READ |
					IB_UVERBS_ACCESS_REMOTE_ATOMIC;
		return KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_ACCESS;
	}
	if (attr->state == KEEL_QP_RTR) {
		attr->path.dest = cm_destination(id);
		attr->mtu = terms->mtu;
		attr->peer_qpn = terms->peer_qpn;
		attr->rq_psn = terms->rq_psn;
		attr->max_peer_reads = terms->max_peer_reads;
		return KEEL_QP_PATH | KEEL_QP_MTU | KEEL_QP_PEER_QPN | KEEL_QP_RQ_PSN |
		       (reliable ? KEEL_QP_MAX_PEER_READS | KEEL_QP_RNR_TIMER : 0);
	}
	attr->sq_psn = terms->sq_psn;
	attr->timeout = terms->ack_timeout;
	attr->retries = terms->retries;
	attr->rnr_retries = terms->rnr_retries;
	attr->max_reads = terms->max_reads;
	if (!reliable)
		return KEEL_QP_SQ_PSN;
	return KEEL_QP_SQ_PSN | KEEL_QP_TIMEOUT | KEEL_QP_RETRIES | KEEL_QP_RNR_RETRIES |
	       KEEL_QP_MAX_READS;
}

static int qp_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask)
{
	bool datagram = id->qp_type == KEEL_QP_UD;

	if (!datagram && attr->state != KEEL_QP_INIT && id->state < CM_REPLY_RECEIVED)
		return keel_refuse(-EINVAL, "id %u has not heard of its peer's QP yet", id->index);
	attr->port = KEEL_PORT_NUMBER;
	*mask = KEEL_QP_STATE | (datagram ? datagram_attr(id, attr) : connected_attr(id, attr));
	return 0;
}

static struct cm_device *open(struct keel_device *dev)
{
	return gsi_open(dev, &cm_roce_transport, roce_receive);
}

const struct cm_transport cm_roce_transport = {
	.open		= open,
	.close		= gsi_close,
	.begin		= begin,
	.data_room	= data_room,
	.say		= say,
	.repeat		= repeat,
	.qp_attr	= qp_attr,
	.forget		= forget,
};
