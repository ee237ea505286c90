// SPDX-License-Identifier: GPL-2.0
/* Listening ids, and their backlog of requests. */

#include <linux/memcontrol.h>

#include "id.h"

/* A listener whose client has begun to destroy it has nobody to give a request to. */
bool cm_is_listening(const struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	return id->state == CM_LISTENING && id->handler;
}

bool cm_backlog_has_room(const struct keel_cm_id *listener)
{
	lockdep_assert_held(&listener->lock);
	return atomic_read(&listener->backlog_used) < listener->backlog;
}

/* For a transport that has spawned and filled in @id. The listener's client now owns that. */
void cm_queue_request(struct keel_cm_id *listener, struct keel_cm_id *id,
		      const struct keel_conn_param *param)
{
	lockdep_assert_held(&id->lock);
	id->state = id->qp_type == KEEL_QP_UD ? CM_LOOKUP_RECEIVED : CM_REQUEST_RECEIVED;
	atomic_inc(&listener->backlog_used);
	cm_queue_event(listener, &(struct keel_cm_event){
		.type = KEEL_CM_REQUEST, .param = *param, .new_id = id,
	});
}

void keel_cm_request_read(struct keel_cm_id *listener)
{
	atomic_dec(&listener->backlog_used);
}

static int refuse_destroyed(const struct keel_cm_id *id)
{
	return keel_refuse(-EINVAL, "id %u cannot listen: it has been destroyed", id->index);
}

/* An id that is not bound gets a port of its own on every IPv4 address. */
static int enter_listening(struct keel_cm_id *id, u32 backlog)
{
	struct keel_endpoint any = {};
	int err = 0;

	guard(cm_id)(id);
	if (!id->handler)
		return refuse_destroyed(id);
	id->backlog = backlog;
	ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any.addr);
	if (id->state == CM_IDLE)
		err = cm_bind(id, &any);
	else if (id->state != CM_BOUND)
		err = cm_refuse_state(id, "listen");
	if (!err)
		err = cm_port_listen(id);
	if (err)
		return err;
	id->state = CM_LISTENING;
	cm_id_mark_listener(id);
	if (!id->memcg && !cm_is_kernel(id))
		id->memcg = get_mem_cgroup_from_mm(current->mm);
	return 0;
}

static int start_transports(struct keel_cm_id *id)
{
	int err;

	guard(cm_id)(id);
	if (!id->handler)
		return refuse_destroyed(id);
	if (id->state != CM_LISTENING)
		return cm_refuse_state(id, "listen");
	err = cm_update_listener(id);
	WRITE_ONCE(id->listen_pending, err == -EINPROGRESS);
	if (err && err != -EINPROGRESS) {
		id->state = CM_BOUND;
		cm_port_update(id);
		cm_update_listener(id);
	}
	return err;
}

void cm_listen_settled(struct keel_cm_id *id)
{
	/* Pairs with the sleeper's barrier, so that it sees this or is woken. */
	smp_store_mb(id->listen_pending, false);
	wake_up_var(&id->listen_pending);
}

/**
 * keel_cm_listen() - take requests for an id's address and port
 * @id: an id that is idle or bound
 * @backlog: how many requests may wait for the handler. More are not lost: on RoCE
 *	the peer repeats them, and on iWARP they wait in their TCP connections.
 *
 * A peer may be told to connect as soon as this returns. So if iwpmd runs and the id can
 * be reached over iWARP, this waits for the daemon to map the port, for at most 2 seconds.
 *
 * Return: 0 or a refusal.
 */
int keel_cm_listen(struct keel_cm_id *id, u32 backlog)
{
	int err = backlog ? enter_listening(id, backlog) :
			    keel_refuse(-EINVAL, "a listener needs a backlog of at least 1");

	while (!err && (err = start_transports(id)) == -EINPROGRESS)
		err = wait_var_event_killable(&id->listen_pending, !READ_ONCE(id->listen_pending));
	return err;
}
EXPORT_SYMBOL_GPL(keel_cm_listen);
