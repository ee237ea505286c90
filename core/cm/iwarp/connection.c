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
struct link {
	struct keel_cm_id *id;
	struct keel_stream *stream;	/* NULL before and after */
	u32 listener;			/* of a passive one */

	struct mapping mapping;		/* the rest is for an active one */
	u16 port_tried;
	bool went_ahead;
	int failure;			/* of that try */
	const char *reason;
	struct keel_cm_offer offer;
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

static struct link *make_link(struct keel_cm_id *id, u8 data_length)
{
	struct link *link = kzalloc(struct_size(link, data, data_length), GFP_KERNEL_ACCOUNT);

	if (link)
		link->id = id;
	id->transport_data = link;
	return link;
}

int iwarp_adopt(struct keel_cm_id *id, struct keel_stream *stream, u32 listener)
{
	struct link *link = make_link(id, 0);

	if (!link)
		return -ENOMEM;
	link->stream = stream;
	link->listener = listener;
	return 0;
}

/* A stream whose offer failed is still the provider's to offer again. */
static void forget(struct keel_cm_id *id)
{
	struct link *link = id->transport_data;

	if (!link)
		return;
	if (link->stream && link->stream->ends.id == id->index)
		iwarp_provider->close(link->stream, NULL, 0);
	mapping_close(&link->mapping);
	kfree(link);
	id->transport_data = NULL;
}

/* A number alone must not give an id somebody else's QP. The caller leaves the object. */
static struct keel_qp *enter_qp(struct keel_cm_id *id, u32 qpn)
{
	struct keel_object *obj = keel_object_enter(id->device->dev, KEEL_OBJECT_QP, qpn);

	if (obj && uid_eq(obj->owner.uid, id->owner.uid) && obj->ctx->net == id->domain.net) {
		id->terms.qpn = qpn;
		return container_of(obj, struct keel_qp, obj);
	}
	if (obj)
		keel_object_leave(obj);
	return ERR_PTR(cm_refuse(id, -EINVAL, "%s has no QP %u of this user and namespace",
				 id->device->dev->name, qpn));
}

static int dial(struct link *link)
{
	const struct mapping *mapping = &link->mapping;
	struct keel_cm_id *id = link->id;
	struct keel_stream_ends ends = iwarp_ends_of(id);
	struct keel_qp *qp = enter_qp(id, link->offer.qpn);
	struct keel_stream *stream;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	ends.local = mapping->addresses.mapped_local;
	ends.peer = mapping->addresses.mapped_peer;
	ends.port_reserved = mapping->reserved;
	ends.any_port = id->port_chosen;
	stream = iwarp_provider->connect(&ends, qp, &link->offer);
	keel_object_leave(&qp->obj);
	if (IS_ERR(stream))
		return PTR_ERR(stream);

	link->stream = stream;
	link->port_tried = ends.peer.port;
	link->went_ahead = mapping->asking;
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

/* The link has no stream, and is freed. */
static void finish(struct link *link, int err, const char *reason,
		   const struct keel_cm_offer *offer)
{
	struct keel_cm_id *id = link->id;
	bool connected = id->state >= CM_ESTABLISHED;
	struct cm_detail detail = { .status = connected ? 0 : err ?: -ECONNRESET };

	if (reason)
		cm_refuse(id, err, "id %u %s %pISc port %u: %s", id->index,
			  connected ? "has lost" : "did not connect with",
			  keel_printable(&id->peer.addr), id->peer.port, reason);
	if (offer)
		detail.offer = *offer;
	forget(id);
	cm_advance(id, input_of(id, detail.status), &detail);
}

/* For a request that has no stream: the first time, or because the unmapped port was wrong. */
static void proceed(struct link *link)
{
	struct mem_cgroup *previous;
	int err;

	if (link->port_tried == link->mapping.addresses.mapped_peer.port) {
		finish(link, link->failure, link->reason, NULL);
		return;
	}
	previous = set_active_memcg(link->id->memcg);
	err = dial(link);
	set_active_memcg(previous);
	if (err)
		finish(link, err, NULL, NULL);
}

/* By way of the id's work, so that the socket is not charged to the daemon. */
static void on_answer(struct mapping *mapping)
{
	struct keel_cm_id *id = container_of(mapping, struct link, mapping)->id;

	id->next_try = jiffies;
	cm_wake_at(id, id->next_try);
}

static void repeat(struct keel_cm_id *id)
{
	struct link *link = id->transport_data;

	if (!link) {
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
	if (link->stream && link->port_tried != link->mapping.addresses.mapped_peer.port) {
		iwarp_provider->close(link->stream, NULL, 0);
		link->stream = NULL;
	}
	if (link->stream)
		return;
	if (link->mapping.asking && time_after(jiffies, id->entered + ANSWER_PATIENCE))
		mapping_give_up(&link->mapping);
	if (!link->mapping.asking || !link->port_tried)
		proceed(link);
}

static int connect(struct keel_cm_id *id, const struct keel_cm_offer *offer)
{
	struct link *link = make_link(id, offer->data_length);
	int err = 0;

	if (!link)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	link->offer = *offer;
	link->offer.data = link->data;
	if (offer->data_length)
		memcpy(link->data, offer->data, offer->data_length);

	link->mapping = (struct mapping){
		.addresses = { id->local, id->peer },
		.wants_port = iwarp_provider->maps_ports(), .answered = on_answer,
	};
	if (mapping_open(&link->mapping, id->domain.net, id->domain.vrf)) {
		forget(id);
		return keel_refuse(-ENOMEM, "no memory for a port mapping");
	}
	if (link->mapping.asking && !id->memcg)
		id->memcg = get_mem_cgroup_from_mm(current->mm);
	if (!link->mapping.asking || mapping_peer_is_silent(&link->mapping))
		err = dial(link);
	if (err)
		forget(id);
	return err;
}

static int begin(struct keel_cm_id *id, const struct keel_cm_offer *offer)
{
	struct link *link = id->transport_data;
	struct keel_qp *qp = enter_qp(id, offer->qpn);
	int err = 0;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (id->passive)
		err = iwarp_provider->accept(link->stream, qp, offer);
	keel_object_leave(&qp->obj);
	return id->passive ? err : connect(id, offer);
}

/* Requests and replies have gone by now, so this is the end, one way or another. */
static void say(struct keel_cm_id *id, const struct cm_transition *row,
		const struct cm_detail *detail)
{
	struct link *link = id->transport_data;

	if (row->output != CM_SAY_REJECT && row->output != CM_SAY_DISCONNECT)
		return;
	if (link->stream)
		iwarp_provider->close(link->stream, detail->offer.data, detail->offer.data_length);
	/* Only a client that has disconnected is still to hear when that is done. */
	if (row->input != CM_DISCONNECT) {
		link->stream = NULL;
		forget(id);
	}
}

static struct link *link_of(const struct keel_stream *stream)
{
	struct keel_cm_id *id = xa_load(&cm_ids, stream->ends.id);
	struct link *link;

	if (!id || !id->device || id->device->transport != &cm_iwarp_transport)
		return NULL;
	link = id->transport_data;
	return link && link->stream == stream ? link : NULL;
}

void keel_stream_up(struct keel_stream *stream, const struct keel_cm_offer *offer)
{
	struct link *link;

	guard(mutex)(&cm_lock);
	link = link_of(stream);
	if (!link)
		return;
	if (link->went_ahead) {
		mapping_give_up(&link->mapping);
		mapping_close(&link->mapping);
	}
	cm_advance(link->id, CM_STREAM_UP, &(struct cm_detail){ .offer = *offer });
}
EXPORT_SYMBOL_GPL(keel_stream_up);

void keel_stream_down(struct keel_stream *stream, int err, const char *reason,
		      const struct keel_cm_offer *offer)
{
	struct link *link;

	guard(mutex)(&cm_lock);
	link = link_of(stream);
	if (!link) {
		iwarp_note_stranger(stream, err, reason);
		return;
	}
	link->stream = NULL;
	link->failure = err;
	link->reason = reason;
	if ((err != -ECONNREFUSED && err != -EPROTO) || !link->went_ahead ||
	    link->id->state != CM_REQUEST_SENT)
		finish(link, err, reason, offer);
	else if (!link->mapping.asking)
		proceed(link);
}
EXPORT_SYMBOL_GPL(keel_stream_down);

/* An unmapped listener does not wait for the daemon, whose word may have come since. */
static void refresh(struct keel_cm_id *id)
{
	struct link *link = id->transport_data;

	if (id->state == CM_REQUEST_RECEIVED && iwarp_take_peer(link->listener, link->stream))
		id->peer = link->stream->actual_peer;
}

static unsigned int data_room(const struct keel_cm_id *id, enum cm_output output)
{
	return U8_MAX;
}

/* It is the provider that moves the QP to RTS. */
static int qp_attr(const struct keel_cm_id *id, struct keel_qp_attr *attr, u32 *mask)
{
	attr->access = IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_READ;
	attr->port = KEEL_PORT_NUMBER;
	*mask = attr->state == KEEL_QP_RTS ? 0 : KEEL_QP_STATE | KEEL_QP_ACCESS | KEEL_QP_PORT;
	return 0;
}

static bool carries(const struct keel_cm_id *id)
{
	return id->space == RDMA_PS_TCP && id->qp_type == KEEL_QP_RC;
}

static struct cm_device *open(struct keel_device *dev)
{
	struct cm_device *device;

	if (device_count && iwarp_provider != dev->ops->stream)
		return ERR_PTR(keel_refuse(-EBUSY, "another iWARP provider has devices"));
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	device->dev = dev;
	device->transport = &cm_iwarp_transport;
	INIT_LIST_HEAD(&device->ids);
	if (!device_count++)
		iwarp_provider = dev->ops->stream;
	return device;
}

static void close(struct cm_device *device)
{
	device_count--;
	kfree(device);
}

const struct cm_transport cm_iwarp_transport = {
	.open		= open,
	.close		= close,
	.carries	= carries,
	.listen		= iwarp_listen,
	.refresh	= refresh,
	.begin		= begin,
	.data_room	= data_room,
	.say		= say,
	.repeat		= repeat,
	.qp_attr	= qp_attr,
	.forget		= forget,
};
