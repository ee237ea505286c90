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

struct iwarp_door {
	struct keel_cm_id *id;
	struct mapping mapping;
	unsigned long deadline;
	struct keel_stream *listener;	/* or an error; -EINPROGRESS while it has no port */
};

static bool is_waiting(const struct iwarp_door *door)
{
	return door->listener == ERR_PTR(-EINPROGRESS);
}

static void start_listening(struct iwarp_door *door)
{
	struct keel_stream_ends ends = iwarp_ends_of(door->id);
	struct mem_cgroup *previous;

	ends.local = door->mapping.addresses.mapped_local;
	ends.port_reserved = door->mapping.reserved;
	previous = set_active_memcg(door->id->memcg);
	door->listener = iwarp_provider->listen(&ends);
	set_active_memcg(previous);
	if (IS_ERR(door->listener)) {
		cm_refuse(door->id, PTR_ERR(door->listener),
			  "iWARP cannot listen on TCP port %u of %pISc: %pe", ends.local.port,
			  keel_printable(&ends.local.addr), door->listener);
		mapping_close(&door->mapping);
		door->deadline = jiffies + RETRY_INTERVAL;
	}
}

/* The socket is made by whoever waits for it, and so is not the daemon's. */
static void on_answer(struct mapping *mapping)
{
	struct keel_cm_id *id = container_of(mapping, struct iwarp_door, mapping)->id;

	if (id->listen_pending)
		cm_listen_settled(id);
	else
		cm_wake_at(id, jiffies);
}

static int open_door(struct keel_cm_id *id)
{
	struct iwarp_door *door = kzalloc(sizeof(*door), GFP_KERNEL_ACCOUNT);

	if (!door)
		return cm_refuse(id, -ENOMEM, "no memory for a listener");
	door->id = id;
	door->listener = ERR_PTR(-EINPROGRESS);
	door->deadline = jiffies + PORT_PATIENCE;
	door->mapping = (struct mapping){
		.addresses.local = id->local, .listens = true,
		.wants_port = iwarp_provider->maps_ports(), .answered = on_answer,
	};
	if (mapping_open(&door->mapping, id->domain.net, id->domain.vrf)) {
		kfree(door);
		return cm_refuse(id, -ENOMEM, "no memory for a port mapping");
	}
	id->door = door;
	return 0;
}

static void close_door(struct keel_cm_id *id)
{
	struct iwarp_door *door = id->door;

	if (!door)
		return;
	if (!IS_ERR(door->listener))
		iwarp_provider->unlisten(door->listener);
	mapping_close(&door->mapping);
	kfree(door);
	id->door = NULL;
	cm_listen_settled(id);
}

static void finish_opening(struct iwarp_door *door)
{
	if (door->mapping.asking && door->mapping.wants_port) {
		if (time_before(jiffies, door->deadline))
			return;
		cm_refuse(door->id, -ETIMEDOUT, "iwpmd does not answer, so port %u is not mapped",
			  door->id->local.port);
		mapping_give_up(&door->mapping);
	}
	start_listening(door);
	cm_listen_settled(door->id);
}

/* A port that was taken when a device came may be free later, and so may memory. */
int iwarp_listen(struct keel_cm_id *id)
{
	bool wanted = cm_listens_on(id, &cm_iwarp_transport);
	struct iwarp_door *door = id->door;

	if (!wanted || (door && IS_ERR(door->listener) && !is_waiting(door) &&
			time_after_eq(jiffies, door->deadline)))
		close_door(id);
	if (!wanted)
		return 0;
	if (!id->door && open_door(id)) {
		cm_wake_at(id, jiffies + RETRY_INTERVAL);
		return -ENOMEM;
	}

	door = id->door;
	if (is_waiting(door))
		finish_opening(door);
	if (IS_ERR(door->listener))
		cm_wake_at(id, door->deadline);
	return PTR_ERR_OR_ZERO(door->listener);
}

static struct iwarp_door *find_door(u32 listener)
{
	struct keel_cm_id *id = xa_load(&cm_ids, listener);

	return id ? id->door : NULL;
}

/* Whether the port mapper has said who the peer is. Its entry serves once. */
bool iwarp_take_peer(u32 listener, struct keel_stream *stream)
{
	struct iwarp_door *door = find_door(listener);

	return stream->actual_peer.port ||
	       (door &&
		mapping_take_peer(&door->mapping, &stream->ends.peer, &stream->actual_peer));
}

/* The GID that a stream has come to, if an iWARP device has that address. */
static struct keel_gid *get_called_gid(struct keel_cm_id *listener,
				       const struct keel_stream_ends *ends)
{
	struct keel_source source = {
		&listener->owner, { ends->net, ends->vrf }, ends->local.scope, ends->local.addr
	};
	struct keel_gid *gid = NULL;

	scoped_guard(rcu) {
		if (!keel_source_locate(&source))
			gid = cm_get_gid_of(listener, &source, &cm_iwarp_transport);
		if (!gid && keel_addr_is_loopback(&source.addr))
			gid = cm_get_any_gid(listener, ends->vrf, &cm_iwarp_transport);
	}
	if (!gid)
		cm_refuse(listener, -ENODEV, "%pISc called %pISc, which has no iWARP device",
			  keel_printable(&ends->peer.addr), keel_printable(&ends->local.addr));
	return gid;
}

static struct keel_cm_id *spawn(struct keel_cm_id *listener, struct keel_stream *stream,
				struct keel_gid *gid)
{
	const struct keel_stream_ends *ends = &stream->ends;
	struct keel_cm_id *id = cm_id_spawn(listener);

	if (!id)
		return NULL;
	id->domain.vrf = ends->vrf;
	id->local = ends->local;
	id->local.port = listener->local.port;
	id->peer = stream->actual_peer.port ? stream->actual_peer : ends->peer;
	cm_path(id)->dest.dgid = ends->peer.addr;
	keel_gid_hold(gid);
	cm_attach(id, gid);
	if (!iwarp_adopt(id, stream, listener->index))
		return id;
	cm_id_free(id);
	return NULL;
}

static int offer_to(struct iwarp_door *door, struct keel_stream *stream,
		    const struct keel_cm_offer *offer)
{
	struct keel_gid *gid = get_called_gid(door->id, &stream->ends);
	struct keel_cm_id *id;
	int err = 0;

	if (!gid)
		return -ENODEV;
	id = spawn(door->id, stream, gid);
	if (id && !cm_offer_request(door->id, id, offer)) {
		stream->ends.id = id->index;
		if (!stream->actual_peer.port)
			mapping_count_miss(&door->mapping);
	} else {
		/* TCP does not repeat a request, so it waits for room. */
		if (!stream->backlogged)
			keel_count(gid->port->dev, KEEL_COUNT_CM_BACKLOG);
		stream->backlogged = true;
		err = -EAGAIN;
	}
	keel_gid_put(gid);
	return err;
}

int keel_stream_offer(struct keel_stream *stream, const struct keel_cm_offer *offer)
{
	struct mem_cgroup *previous;
	struct iwarp_door *door;
	int err;

	guard(mutex)(&cm_lock);
	door = find_door(stream->ends.id);
	if (!door)
		return -ECONNREFUSED;

	/* The daemon answers the peer before it tells us, so the stream can come first. */
	stream->first_offered = stream->first_offered ?: jiffies;
	if (!iwarp_take_peer(door->id->index, stream) && mapping_expects_peers(&door->mapping) &&
	    time_before(jiffies, stream->first_offered + PEER_PATIENCE))
		return -EAGAIN;

	previous = set_active_memcg(door->id->memcg);
	err = offer_to(door, stream, offer);
	set_active_memcg(previous);
	return err;
}
EXPORT_SYMBOL_GPL(keel_stream_offer);

/* A stream has ended before its listener heard of it. */
void iwarp_note_stranger(struct keel_stream *stream, int err, const char *reason)
{
	struct iwarp_door *door = find_door(stream->ends.id);
	const struct keel_endpoint *peer = &stream->ends.peer;
	struct keel_gid *gid = door && reason ? get_called_gid(door->id, &stream->ends) : NULL;

	if (!gid)
		return;
	if (!stream->backlogged)
		keel_count(gid->port->dev,
			   err == -EPROTO ? KEEL_COUNT_CM_MALFORMED : KEEL_COUNT_CM_UNEXPECTED);
	keel_gid_put(gid);
	cm_refuse(door->id, err, "port %u dropped %pISc port %u: %s", door->id->local.port,
		  keel_printable(&peer->addr), peer->port, reason);
}
