// SPDX-License-Identifier: GPL-2.0
/* A listening id's TCP port, and the streams that come to it. */

#include <linux/sched/mm.h>

#include "base/counter.h"
#include "base/gid.h"
#include "iwarp.h"
#include "mapping.h"

/* How long the daemon may take to assign a port, and to say who is connecting. */
#define PORT_PATIENCE	(2 * HZ)
#define PEER_PATIENCE	HZ
#define RETRY_INTERVAL	(10 * HZ)

struct iw_listener {
	struct mapping mapping;
	unsigned long deadline;
	struct keel_stream *socket;	/* or an error; -EINPROGRESS while it has no port */
};

static bool is_waiting(const struct iw_listener *iw)
{
	return iw->socket == ERR_PTR(-EINPROGRESS);
}

static void start_listening(struct iw_listener *iw)
{
	struct keel_stream_ends ends = iwarp_ends_of(iw->mapping.id);
	struct mem_cgroup *previous;

	ends.local = iw->mapping.addresses.mapped_local;
	ends.port_reserved = iw->mapping.reserved;
	previous = set_active_memcg(iw->mapping.id->memcg);
	iw->socket = iwarp_provider->listen(&ends);
	set_active_memcg(previous);
	if (IS_ERR(iw->socket)) {
		cm_refuse(iw->mapping.id, PTR_ERR(iw->socket),
			  "iWARP cannot listen on TCP port %u of %pISc: %pe", ends.local.port,
			  keel_printable(&ends.local.addr), iw->socket);
		mapping_close(&iw->mapping);
		iw->deadline = jiffies + RETRY_INTERVAL;
	}
}

/* Whoever waits for the socket makes it, so that it is not charged to the daemon's cgroup. */
static void iw_listener_port_answered(struct mapping *mapping)
{
	struct keel_cm_id *id = mapping->id;

	if (id->listen_pending)
		cm_listen_settled(id);
	else
		cm_wake_at(id, jiffies);
}

static int open_listener(struct keel_cm_id *id)
{
	struct iw_listener *iw = kzalloc(sizeof(*iw), GFP_KERNEL_ACCOUNT);

	if (!iw)
		return cm_refuse(id, -ENOMEM, "no memory for a listener");
	iw->socket = ERR_PTR(-EINPROGRESS);
	iw->deadline = jiffies + PORT_PATIENCE;
	iw->mapping = (struct mapping){
		.id			= id,
		.addresses.local	= id->local,
		.listens		= true,
		.wants_port		= iwarp_provider->maps_ports(),
		.answered		= iw_listener_port_answered,
	};
	if (mapping_open(&iw->mapping)) {
		kfree(iw);
		return cm_refuse(id, -ENOMEM, "no memory for a port mapping");
	}
	id->iw_listener = iw;
	return 0;
}

static void close_listener(struct keel_cm_id *id)
{
	struct iw_listener *iw = id->iw_listener;

	if (!iw)
		return;
	if (!IS_ERR(iw->socket))
		iwarp_provider->unlisten(iw->socket);
	mapping_close(&iw->mapping);
	kfree(iw);
	id->iw_listener = NULL;
	cm_listen_settled(id);
}

static void finish_opening(struct iw_listener *iw)
{
	if (iw->mapping.asking && iw->mapping.wants_port) {
		if (time_before(jiffies, iw->deadline))
			return;
		cm_refuse(iw->mapping.id, -ETIMEDOUT,
			  "iwpmd does not answer, so port %u is not mapped",
			  iw->mapping.id->local.port);
		mapping_give_up(&iw->mapping);
	}
	start_listening(iw);
	cm_listen_settled(iw->mapping.id);
}

/* A listener that fails when a device comes, as for a port in use, tries again every 10 s. */
int iwarp_listen(struct keel_cm_id *id)
{
	bool wanted = cm_listens_on(id, &cm_iwarp_transport);
	struct iw_listener *iw = id->iw_listener;

	if (!wanted || (iw && IS_ERR(iw->socket) && !is_waiting(iw) &&
			time_after_eq(jiffies, iw->deadline)))
		close_listener(id);
	if (!wanted)
		return 0;
	if (!id->iw_listener && open_listener(id)) {
		cm_wake_at(id, jiffies + RETRY_INTERVAL);
		return -ENOMEM;
	}

	iw = id->iw_listener;
	if (is_waiting(iw))
		finish_opening(iw);
	if (IS_ERR(iw->socket))
		cm_wake_at(id, iw->deadline);
	return PTR_ERR_OR_ZERO(iw->socket);
}

/* Under RCU. The GID that a stream has come to, if an iWARP device has that address. */
static struct keel_gid *get_called_gid(struct keel_cm_id *listener,
				       const struct keel_stream_ends *ends)
{
	struct keel_source source = {
		&listener->owner, { ends->net, ends->vrf }, ends->local.scope, ends->local.addr
	};
	struct keel_gid *gid = NULL;

	if (!keel_source_locate(&source))
		gid = cm_get_gid_of(listener, &source, &cm_iwarp_transport);
	if (!gid && keel_addr_is_loopback(&source.addr))
		gid = cm_get_any_gid(listener, ends->vrf, &cm_iwarp_transport);
	if (!gid)
		cm_refuse(listener, -ENODEV, "%pISc called %pISc, which has no iWARP device",
			  keel_printable(&ends->peer.addr), keel_printable(&ends->local.addr));
	return gid;
}

static int count_on_device(struct keel_cm_id *listener, struct keel_stream *stream,
			   enum keel_counter counter)
{
	struct keel_gid *gid;

	guard(rcu)();
	gid = get_called_gid(listener, &stream->ends);
	if (!gid)
		return -ENODEV;
	/* A stream is counted once, for the first thing that went wrong. */
	if (!stream->backlogged)
		keel_count(gid->port->dev, counter);
	keel_gid_put(gid);
	return 0;
}

/* Fills in a request's new id. */
static int adopt_request(struct keel_cm_id *id, struct keel_cm_id *listener,
			 struct keel_stream *stream)
{
	const struct keel_stream_ends *ends = &stream->ends;

	id->domain.vrf = ends->vrf;
	id->local = ends->local;
	id->local.port = listener->local.port;
	id->peer = stream->actual_peer.port ? stream->actual_peer : ends->peer;
	cm_path(id)->dest.dgid = ends->peer.addr;
	scoped_guard(rcu) {
		struct keel_gid *gid = get_called_gid(listener, ends);

		if (!gid || cm_attach(id, gid))
			return -ENODEV;
	}
	return iwarp_adopt(id, stream, listener->iw_listener->mapping.sequence);
}

static int queue_request(struct keel_cm_id *listener, struct keel_stream *stream,
			 const struct keel_conn_param *param)
{
	struct keel_cm_id *id __free(cm_id) = cm_id_spawn(listener);
	int err;

	if (!id)
		return -ENOMEM;
	err = adopt_request(id, listener, stream);
	if (err) {
		cm_id_release(id);
		return err;
	}
	if (!stream->actual_peer.port)
		mapping_count_miss(&listener->iw_listener->mapping);
	cm_queue_request(listener, id, param);
	return 0;
}

/* The daemon answers the peer before it tells us who that is, so the stream can come first. */
static bool awaits_peer_address(struct keel_cm_id *listener, struct keel_stream *stream)
{
	struct mapping *mapping = &listener->iw_listener->mapping;

	stream->first_requested = stream->first_requested ?: jiffies;
	return !mapping_find_peer(listener->domain.net, mapping->sequence, stream) &&
	       mapping_expects_peers(mapping) &&
	       time_before(jiffies, stream->first_requested + PEER_PATIENCE);
}

int keel_stream_request(struct keel_stream *stream, const struct keel_conn_param *param)
{
	struct keel_cm_id *listener __free(cm_id) = cm_id_find(stream->ends.id);
	struct mem_cgroup *previous;
	int err;

	if (!listener || !listener->iw_listener || !cm_is_listening(listener))
		return -ECONNREFUSED;
	if (awaits_peer_address(listener, stream))
		return -EAGAIN;

	previous = set_active_memcg(listener->memcg);
	err = cm_backlog_has_room(listener) ? queue_request(listener, stream, param) : -ENOBUFS;
	set_active_memcg(previous);
	if (!err || err == -ENODEV)
		return err;

	/* TCP does not repeat a request, so it waits for room. */
	err = count_on_device(listener, stream, KEEL_COUNT_CM_BACKLOG);
	stream->backlogged = true;
	return err ?: -EAGAIN;
}
EXPORT_SYMBOL_GPL(keel_stream_request);

/* A stream has ended before its listener's client heard of it. */
void iwarp_count_lost_request(struct keel_cm_id *listener, struct keel_stream *stream, int err,
			      const char *reason)
{
	const struct keel_endpoint *peer = &stream->ends.peer;

	if (count_on_device(listener, stream,
			    err == -EPROTO ? KEEL_COUNT_CM_MALFORMED : KEEL_COUNT_CM_UNEXPECTED))
		return;
	cm_refuse(listener, err, "port %u dropped %pISc port %u: %s", listener->local.port,
		  keel_printable(&peer->addr), peer->port, reason);
}
