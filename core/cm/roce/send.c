// SPDX-License-Identifier: GPL-2.0
/* What the state table's outputs are as messages, and what they agree on as QP attributes. */

#include "base/counter.h"
#include "verbs/verbs.h"
#include "roce.h"

/* What a peer is asked to wait for our client to decide: about a minute. */
#define MRA_SERVICE_TIMEOUT 24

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

struct roce_connection *roce_connection_alloc(struct keel_cm_id *id)
{
	struct roce_connection *conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);

	if (conn)
		conn->id = id;
	id->transport_data = conn;
	id->agreed.rq_psn = get_random_u32() >> 8;
	return conn;
}

static int cm_roce_begin(struct keel_cm_id *id, const struct keel_conn_param *param)
{
	struct roce_connection *conn;

	if (id->passive)
		return 0;
	conn = roce_connection_alloc(id);
	if (!conn)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	conn->transaction = get_random_u64();
	return 0;
}

static void cm_roce_detach(struct keel_cm_id *id)
{
	struct roce_connection *conn = id->transport_data;

	if (conn)
		roce_unlist_request(conn);
	kfree(conn);
	id->transport_data = NULL;
}

static enum cm_kind kind_of(const struct keel_cm_id *id, enum cm_output output)
{
	static const u8 kinds[] = {
		[CM_SEND_REQUEST]	= CM_REQ,
		[CM_SEND_WAIT]		= CM_MRA,
		[CM_SEND_REPLY]		= CM_REP,
		[CM_SEND_READY]		= CM_RTU,
		[CM_SEND_REJECT]		= CM_REJ,
		[CM_SEND_DISCONNECT]	= CM_DREQ,
		[CM_SEND_DISCONNECTED]	= CM_DREP,
	};

	if (id->qp_type == KEEL_QP_UD)
		return output == CM_SEND_REQUEST ? CM_SIDR_REQ : CM_SIDR_REP;
	return kinds[output];
}

static unsigned int cm_roce_data_room(const struct keel_cm_id *id, enum cm_output output)
{
	return cm_message_room(kind_of(id, output)) -
	       (output == CM_SEND_REQUEST ? CM_IP_HEADER_SIZE : 0);
}

/* For a request or a reply. */
static void put_param(struct keel_cm_id *id, const struct keel_conn_param *param,
		      struct cm_message *message)
{
	struct cm_agreed *agreed = &id->agreed;

	agreed->qpn = param->qpn & KEEL_MULTICAST_QPN;
	agreed->qkey = param->qkey ?: KEEL_CM_QKEY;
	agreed->max_rd_atomic = param->initiator_depth;
	agreed->max_dest_rd_atomic = param->responder_resources;

	message->guid = be64_to_cpu(id->device->dev->attr.guid);
	message->qpn = agreed->qpn;
	message->qkey = agreed->qkey;
	message->psn = agreed->rq_psn;
	message->initiator_depth = param->initiator_depth;
	message->responder_resources = param->responder_resources;
	message->rnr_retry = min(param->rnr_retry, 7);
	message->flow_control = param->flow_control;
	message->srq = param->srq;
	message->vendor_id = param->vendor_id;
	message->options = param->options;
}

static void make_request(struct keel_cm_id *id, const struct keel_conn_param *param,
			 struct cm_message *message, u8 *data)
{
	const struct keel_path *path = cm_path(id);

	put_param(id, param, message);
	id->agreed.retry_cnt = min(param->retry_cnt, 7);
	message->service = cm_service(id->space, id->peer.port);
	message->unreliable = id->qp_type == KEEL_QP_UC;
	message->retry_cnt = id->agreed.retry_cnt;
	message->mtu = id->agreed.mtu;
	message->ack_timeout = id->agreed.ack_timeout;
	message->sender_gid = path->sgid->addr;
	message->receiver_gid = path->dest.dgid;
	message->flow_label = path->dest.flow_label;
	message->traffic_class = path->dest.traffic_class;
	message->service_level = cm_destination(id).service_level;
	message->hop_limit = path->dest.hop_limit;

	cm_ip_header_encode(data, &id->local, &id->peer.addr);
	if (param->private_data_len)
		memcpy(data + CM_IP_HEADER_SIZE, param->private_data, param->private_data_len);
	message->data = data;
	message->data_length = CM_IP_HEADER_SIZE + param->private_data_len;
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

	mad_queue_send(gsi_queue(id->device), &to, mad, &id->owner, repeated);
}

void roce_send_again(struct keel_cm_id *id)
{
	const struct roce_connection *conn = id->transport_data;

	send_mad(id, conn->last, true);
}

static void cm_roce_retry(struct keel_cm_id *id)
{
	keel_count(id->device->dev, KEEL_COUNT_CM_RETRIES);
	roce_send_again(id);
}

static void cm_roce_send(struct keel_cm_id *id, const struct cm_transition *row,
			 const struct cm_detail *detail)
{
	struct roce_connection *conn = id->transport_data;
	u8 mad[CM_MAD_SIZE], data[CM_MAD_SIZE];
	struct cm_message message;

	if (row->output == CM_SEND_AGAIN) {
		roce_send_again(id);
		return;
	}
	/* A look-up is over when it has been answered, and has nothing to reject. */
	if (id->qp_type == KEEL_QP_UD && row->duplicate)
		return;

	message = (struct cm_message){
		.kind		= kind_of(id, row->output),
		.transaction	= conn->transaction,
		.sender_id	= roce_local_id(id->index),
		.receiver_id	= conn->peer_id,
		.service	= cm_service(id->space, id->local.port),
		.qpn		= id->agreed.dest_qpn,
		.subject	= id->passive ? CM_ABOUT_REQ : CM_ABOUT_REP,
		.wait		= MRA_SERVICE_TIMEOUT,
		.ack_timeout	= id->device->dev->attr.ack_delay,
	};
	if (row->input < CM_TIME_OUT) {
		message.data = detail->param.private_data;
		message.data_length = detail->param.private_data_len;
	}
	if (row->output == CM_SEND_REQUEST)
		make_request(id, &detail->param, &message, data);
	else if (row->output == CM_SEND_REPLY)
		put_param(id, &detail->param, &message);
	else if (row->output == CM_SEND_REJECT)
		make_rejection(id, row, detail, &message);
	else if (row->output == CM_SEND_DISCONNECT)
		message.transaction = get_random_u64();

	cm_message_encode(&message, mad);
	if (!row->duplicate)
		memcpy(conn->last, mad, CM_MAD_SIZE);
	send_mad(id, mad, row->duplicate);
}

static u32 datagram_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr)
{
	attr->qkey = id->agreed.qkey ?: KEEL_CM_QKEY;
	if (attr->state == KEEL_QP_INIT)
		return KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_QKEY;
	return attr->state == KEEL_QP_RTS ? KEEL_QP_SQ_PSN : 0;
}

static u32 connected_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr)
{
	const struct cm_agreed *agreed = &id->agreed;
	bool reliable = id->qp_type == KEEL_QP_RC;

	if (attr->state == KEEL_QP_INIT) {
		if (id->transport_data)
			attr->access = IB_UVERBS_ACCESS_REMOTE_WRITE;
		if (agreed->max_dest_rd_atomic)
			attr->access |= IB_UVERBS_ACCESS_REMOTE_READ |
					IB_UVERBS_ACCESS_REMOTE_ATOMIC |
					keel_flush_access(id->device->dev);
		return KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_ACCESS;
	}
	if (attr->state == KEEL_QP_RTR) {
		attr->path.dest = cm_destination(id);
		attr->mtu = agreed->mtu;
		attr->dest_qpn = agreed->dest_qpn;
		attr->rq_psn = agreed->rq_psn;
		attr->max_dest_rd_atomic = agreed->max_dest_rd_atomic;
		return KEEL_QP_PATH | KEEL_QP_MTU | KEEL_QP_DEST_QPN | KEEL_QP_RQ_PSN |
		       (reliable ? KEEL_QP_MAX_DEST_RD_ATOMIC | KEEL_QP_MIN_RNR_TIMER : 0);
	}
	attr->sq_psn = agreed->sq_psn;
	attr->timeout = agreed->ack_timeout;
	attr->retry_cnt = agreed->retry_cnt;
	attr->rnr_retry = agreed->rnr_retry;
	attr->max_rd_atomic = agreed->max_rd_atomic;
	if (!reliable)
		return KEEL_QP_SQ_PSN;
	return KEEL_QP_SQ_PSN | KEEL_QP_TIMEOUT | KEEL_QP_RETRY_CNT | KEEL_QP_RNR_RETRY |
	       KEEL_QP_MAX_RD_ATOMIC;
}

static int cm_roce_qp_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask)
{
	bool datagram = id->qp_type == KEEL_QP_UD;

	if (!datagram && attr->state != KEEL_QP_INIT && id->state < CM_REPLY_RECEIVED)
		return keel_refuse(-EINVAL, "id %u has not heard of its peer's QP yet", id->index);
	attr->port = KEEL_PORT_NUMBER;
	*mask = KEEL_QP_STATE | (datagram ? datagram_attr(id, attr) : connected_attr(id, attr));
	return 0;
}

static struct cm_device *cm_roce_open(struct keel_device *dev)
{
	return gsi_open(dev, &cm_roce_transport, roce_sort_mad);
}

const struct cm_transport cm_roce_transport = {
	.open		= cm_roce_open,
	.close		= gsi_close,
	.begin		= cm_roce_begin,
	.data_room	= cm_roce_data_room,
	.send		= cm_roce_send,
	.retry		= cm_roce_retry,
	.qp_attr	= cm_roce_qp_attr,
	.detach		= cm_roce_detach,
};
