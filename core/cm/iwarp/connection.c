// SPDX-License-Identifier: GPL-2.0
/*
 * What the state table's outputs are to a stream, and its news as inputs.
 *
 * A host without iwpmd never answers a query for its port. So after a moment a
 * connection goes ahead unmapped, and starts again if the answer then names a port.
 */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <keel/provider.h>

#include "iwarp.h"
#include "mapping.h"

#define ANSWER_PATIENCE (3 * HZ)

/* An id's transport_data. */
struct iw_connection {
	struct keel_cm_id *id;
	struct keel_stream *stream;	/* NULL before and after */
	u32 listener_mapping;		/* of a passive one: where the daemon's word goes */

	struct mapping mapping;		/* the rest is for an active one */
	u16 port_tried;
	bool went_ahead;
	int failure;			/* of that try */
	const char *reason;
	struct keel_conn_param param;
	u8 data[];
};

const struct keel_stream_ops *iwarp_provider;
static unsigned int device_count;	/* with iwarp_provider, under keel_devices_lock */

struct keel_stream_ends iwarp_ends_of(struct keel_cm_id *id)
{
	return (struct keel_stream_ends){
		.net		= id->domain.net,
		.vrf		= id->domain.vrf,
		.uid		= id->owner.uid,
		.traffic_class	= cm_path(id)->dest.traffic_class,
		.one_family	= id->one_family,
		.id		= id->index,
	};
}

static struct iw_connection *alloc_connection(struct keel_cm_id *id, u8 data_length)
{
	struct iw_connection *conn;

	conn = kzalloc(struct_size(conn, data, data_length), GFP_KERNEL_ACCOUNT);
	if (conn)
		conn->id = id;
	id->transport_data = conn;
	return conn;
}

int iwarp_adopt(struct keel_cm_id *id, struct keel_stream *stream, u32 listener_mapping)
{
	struct iw_connection *conn = alloc_connection(id, 0);

	if (!conn)
		return -ENOMEM;
	conn->stream = stream;
	conn->listener_mapping = listener_mapping;
	stream->ends.id = id->index;
	return 0;
}

static void cm_iwarp_detach(struct keel_cm_id *id)
{
	struct iw_connection *conn = id->transport_data;

	if (!conn)
		return;
	if (conn->stream)
		iwarp_provider->close(conn->stream, NULL, 0);
	mapping_close(&conn->mapping);
	kfree(conn);
	id->transport_data = NULL;
}

/* A number alone must not give an id somebody else's QP. */
static bool may_use(const struct keel_cm_id *id, const struct keel_object *qp)
{
	if (cm_is_kernel(id))
		return qp->ctx->kernel_name;
	return uid_eq(qp->owner.uid, id->owner.uid) && qp->ctx->net == id->domain.net;
}

/* The caller leaves the object. */
static struct keel_qp *enter_qp(struct keel_cm_id *id, u32 qpn)
{
	struct keel_object *obj = keel_object_enter(id->device->dev, KEEL_OBJECT_QP, qpn);

	if (obj && may_use(id, obj)) {
		id->agreed.qpn = qpn;
		return container_of(obj, struct keel_qp, obj);
	}
	if (obj)
		keel_object_leave(obj);
	return ERR_PTR(cm_refuse(id, -EINVAL, "%s has no QP %u of this user and namespace",
				 id->device->dev->name, qpn));
}

static int open_stream(struct iw_connection *conn)
{
	const struct mapping *mapping = &conn->mapping;
	struct keel_cm_id *id = conn->id;
	struct keel_stream_ends ends = iwarp_ends_of(id);
	struct keel_qp *qp = enter_qp(id, conn->param.qpn);
	struct keel_stream *stream;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ends.local = mapping->addresses.mapped_local;
	ends.peer = mapping->addresses.mapped_peer;
	ends.port_reserved = mapping->reserved;
	ends.any_port = id->port_chosen;
	stream = iwarp_provider->connect(&ends, qp, &conn->param);
	keel_object_leave(&qp->obj);
	if (IS_ERR(stream))
		return PTR_ERR(stream);

	conn->stream = stream;
	conn->port_tried = ends.peer.port;
	conn->went_ahead = mapping->asking;
	return 0;
}

static enum cm_input input_of(const struct keel_cm_id *id, int err)
{
	bool unreached = err == -ETIMEDOUT || err == -EHOSTUNREACH || err == -ENETUNREACH;

	if (id->state == CM_REPLY_SENT && unreached)
		return CM_UNREACHED;
	if (id->state != CM_REQUEST_SENT && id->state != CM_REQUEST_RECEIVED)
		return CM_STREAM_DOWN;
	if (err == -ECONNREFUSED || err == -ECONNRESET || id->passive)
		return CM_GOT_REJECT;
	return unreached ? CM_UNREACHED : CM_STREAM_DOWN;
}

/* The connection has no stream, and is freed. */
static void finish(struct iw_connection *conn, int err, const char *reason,
		   const struct keel_conn_param *param)
{
	struct keel_cm_id *id = conn->id;
	bool connected = id->state >= CM_ESTABLISHED;
	struct cm_detail detail = { .status = connected ? 0 : err ?: -ECONNRESET };

	if (reason)
		cm_refuse(id, err, "id %u %s %pISc port %u: %s", id->index,
			  connected ? "has lost" : "did not connect with",
			  keel_printable(&id->peer.addr), id->peer.port, reason);
	if (param)
		detail.param = *param;
	cm_iwarp_detach(id);
	cm_advance(id, input_of(id, detail.status), &detail);
}

/* For a request that has no stream: the first time, or because the unmapped port was wrong. */
static void proceed(struct iw_connection *conn)
{
	struct mem_cgroup *previous;
	int err;

	if (conn->port_tried == conn->mapping.addresses.mapped_peer.port) {
		finish(conn, conn->failure, conn->reason, NULL);
		return;
	}
	previous = set_active_memcg(conn->id->memcg);
	err = open_stream(conn);
	set_active_memcg(previous);
	if (err)
		finish(conn, err, NULL, NULL);
}

/* By way of the id's work, so that the socket is not charged to the daemon. */
static void cm_iwarp_port_answered(struct mapping *mapping)
{
	struct keel_cm_id *id = mapping->id;

	id->next_try = jiffies;
	cm_wake_at(id, id->next_try);
}

static void cm_iwarp_retry(struct keel_cm_id *id)
{
	struct iw_connection *conn = id->transport_data;

	if (!conn) {
		cm_advance(id, CM_STREAM_DOWN, NULL);
		return;
	}
	/*
	 * The state's time-out is meant for datagrams, and would give up on a handshake
	 * that TCP is still retransmitting. A stream reports a silent peer by itself, and
	 * the wait for the port mapper is bounded below.
	 */
	id->deadline = jiffies + MAX_JIFFY_OFFSET;

	if (id->state != CM_REQUEST_SENT)
		return;
	if (conn->stream && conn->port_tried != conn->mapping.addresses.mapped_peer.port) {
		iwarp_provider->close(conn->stream, NULL, 0);
		conn->stream = NULL;
	}
	if (conn->stream)
		return;
	if (conn->mapping.asking && time_after(jiffies, id->entered + ANSWER_PATIENCE))
		mapping_give_up(&conn->mapping);
	if (!conn->mapping.asking || !conn->port_tried)
		proceed(conn);
}

static int connect(struct keel_cm_id *id, const struct keel_conn_param *param)
{
	struct iw_connection *conn = alloc_connection(id, param->private_data_len);
	int err = 0;

	if (!conn)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	conn->param = *param;
	conn->param.private_data = conn->data;
	if (param->private_data_len)
		memcpy(conn->data, param->private_data, param->private_data_len);

	conn->mapping = (struct mapping){
		.id		= id,
		.addresses	= { id->local, id->peer },
		.wants_port	= iwarp_provider->maps_ports(),
		.answered	= cm_iwarp_port_answered,
	};
	if (mapping_open(&conn->mapping)) {
		cm_iwarp_detach(id);
		return keel_refuse(-ENOMEM, "no memory for a port mapping");
	}
	if (conn->mapping.asking && !id->memcg && !cm_is_kernel(id))
		id->memcg = get_mem_cgroup_from_mm(current->mm);
	if (!conn->mapping.asking || mapping_peer_is_silent(&conn->mapping))
		err = open_stream(conn);
	if (err)
		cm_iwarp_detach(id);
	return err;
}

static int cm_iwarp_begin(struct keel_cm_id *id, const struct keel_conn_param *param)
{
	struct iw_connection *conn = id->transport_data;
	struct keel_qp *qp = enter_qp(id, param->qpn);
	int err = 0;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (id->passive)
		err = iwarp_provider->accept(conn->stream, qp, param);
	keel_object_leave(&qp->obj);
	return id->passive ? err : connect(id, param);
}

/* Requests and replies have gone by now, so this is the end, one way or another. */
static void cm_iwarp_send(struct keel_cm_id *id, const struct cm_transition *row,
			  const struct cm_detail *detail)
{
	struct iw_connection *conn = id->transport_data;

	if (row->output != CM_SEND_REJECT && row->output != CM_SEND_DISCONNECT)
		return;
	if (conn->stream)
		iwarp_provider->close(conn->stream, detail->param.private_data,
				      detail->param.private_data_len);
	/* Only a client that has disconnected is still to hear when that is done. */
	if (row->input != CM_DISCONNECT) {
		conn->stream = NULL;
		cm_iwarp_detach(id);
	}
}

/* NULL if @id, which may be NULL too, is a listener or has let go of the stream. */
static struct iw_connection *connection_of(struct keel_cm_id *id, const struct keel_stream *stream)
{
	struct iw_connection *conn;

	if (!id || !id->device || id->device->transport != &cm_iwarp_transport)
		return NULL;
	conn = id->transport_data;
	return conn && conn->stream == stream ? conn : NULL;
}

void keel_stream_up(struct keel_stream *stream, const struct keel_conn_param *param)
{
	struct keel_cm_id *id __free(cm_id) = cm_id_find(stream->ends.id);
	struct iw_connection *conn = connection_of(id, stream);

	if (!conn)
		return;
	if (conn->went_ahead) {
		mapping_give_up(&conn->mapping);
		mapping_close(&conn->mapping);
	}
	cm_advance(id, CM_STREAM_UP, &(struct cm_detail){ .param = *param });
}
EXPORT_SYMBOL_GPL(keel_stream_up);

void keel_stream_down(struct keel_stream *stream, int err, const char *reason,
		      const struct keel_conn_param *param)
{
	struct keel_cm_id *id __free(cm_id) = cm_id_find(stream->ends.id);
	struct iw_connection *conn = connection_of(id, stream);

	if (!conn) {
		if (id && id->iw_listener && reason)
			iwarp_count_lost_request(id, stream, err, reason);
		return;
	}
	conn->stream = NULL;
	conn->failure = err;
	conn->reason = reason;
	if ((err != -ECONNREFUSED && err != -EPROTO) || !conn->went_ahead ||
	    id->state != CM_REQUEST_SENT)
		finish(conn, err, reason, param);
	else if (!conn->mapping.asking)
		proceed(conn);
}
EXPORT_SYMBOL_GPL(keel_stream_down);

/* An unmapped listener does not wait for the daemon, whose word may have come since. */
static void cm_iwarp_refresh(struct keel_cm_id *id)
{
	struct iw_connection *conn = id->transport_data;

	if (id->state == CM_REQUEST_RECEIVED &&
	    mapping_find_peer(id->domain.net, conn->listener_mapping, conn->stream))
		id->peer = conn->stream->actual_peer;
}

static unsigned int cm_iwarp_data_room(const struct keel_cm_id *id, enum cm_output output)
{
	return U8_MAX;
}

/* It is the provider that moves the QP to RTS. */
static int cm_iwarp_qp_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask)
{
	attr->access = IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_READ;
	attr->port = KEEL_PORT_NUMBER;
	*mask = attr->state == KEEL_QP_RTS ? 0 : KEEL_QP_STATE | KEEL_QP_ACCESS | KEEL_QP_PORT;
	return 0;
}

static bool cm_iwarp_carries(const struct keel_cm_id *id)
{
	return id->space == RDMA_PS_TCP && id->qp_type == KEEL_QP_RC;
}

static struct cm_device *cm_iwarp_open(struct keel_device *dev)
{
	struct cm_device *device;

	if (device_count && iwarp_provider != dev->ops->stream)
		return ERR_PTR(keel_refuse(-EBUSY, "another iWARP provider has devices"));
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	cm_device_init(device, dev, &cm_iwarp_transport);
	if (!device_count++)
		iwarp_provider = dev->ops->stream;
	return device;
}

static void cm_iwarp_close(struct cm_device *device)
{
	device_count--;
	kfree(device);
}

const struct cm_transport cm_iwarp_transport = {
	.open		= cm_iwarp_open,
	.close		= cm_iwarp_close,
	.carries	= cm_iwarp_carries,
	.listen		= iwarp_listen,
	.refresh	= cm_iwarp_refresh,
	.begin		= cm_iwarp_begin,
	.data_room	= cm_iwarp_data_room,
	.send		= cm_iwarp_send,
	.retry		= cm_iwarp_retry,
	.qp_attr	= cm_iwarp_qp_attr,
	.detach		= cm_iwarp_detach,
};
