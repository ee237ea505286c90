// SPDX-License-Identifier: GPL-2.0
/*
 * From Keel's events of an id to calls of its consumer's handler.
 *
 * Keel already delivers an id's events in order, with no lock held. This adds the in-tree
 * rules: the handler runs under the mutex of rdma_lock_handler(), a request is an event of its
 * new id, and a handler that returns anything but 0 has its id destroyed.
 *
 * Consumers also count on which events can follow which. rpcrdma takes a reference for
 * ESTABLISHED and drops it for DISCONNECTED, and nvmet releases a queue for each event that says
 * that connecting has failed. So each id has a phase, by which some events are reworded or dropped.
 */

#include "connection.h"
#include "handler.h"
#include "numbers.h"

assert_same_number(KEEL_CM_REQUEST, RDMA_CM_EVENT_CONNECT_REQUEST);
assert_same_number(KEEL_CM_TIMEWAIT_EXIT, RDMA_CM_EVENT_TIMEWAIT_EXIT);

static struct workqueue_struct *handler_queue;

/* This and all that call it return what the consumer's handler does. */
static int tell(struct facade_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_lock);
	return id->cm.event_handler(&id->cm, event);
}

static int tell_as(struct facade_id *id, enum rdma_cm_event_type type, int status)
{
	return tell(id, &(struct rdma_cm_event){ .event = type, .status = status });
}

static int facade_cm_unresolved(struct facade_id *id, struct rdma_cm_event *event)
{
	id->phase = FACADE_IDLE;
	return tell(id, event);
}

static int facade_cm_resolved(struct facade_id *id, struct rdma_cm_event *event)
{
	int err = facade_id_refresh(id);

	id->phase = err ? FACADE_FAILED : FACADE_IDLE;
	if (!err)
		return tell(id, event);
	return tell_as(id, event->event == RDMA_CM_EVENT_ADDR_RESOLVED ? RDMA_CM_EVENT_ADDR_ERROR :
			   RDMA_CM_EVENT_ROUTE_ERROR, err);
}

static int facade_cm_established(struct facade_id *id, struct rdma_cm_event *event)
{
	id->phase = FACADE_CONNECTED;
	return tell(id, event);
}

/*
 * A consumer whose id has a QP never sees the response, only what came of accepting it. That
 * fails if the peer has hung up meanwhile, and the event which says so must then be dropped.
 */
static int facade_cm_response(struct facade_id *id, struct rdma_cm_event *event)
{
	int err;

	if (!READ_ONCE(id->cm.qp))
		return facade_cm_established(id, event);
	err = rdma_accept(&id->cm, NULL);
	if (err) {
		id->phase = FACADE_FAILED;
		return tell_as(id, RDMA_CM_EVENT_CONNECT_ERROR, err);
	}
	event->event = RDMA_CM_EVENT_ESTABLISHED;
	return facade_cm_established(id, event);
}

/*
 * A RoCE peer can reject a connection that is up on our side, and consumers release one only for
 * the events of its orderly end. An iWARP target, for its part, never expects an accepted
 * connection to fail: it is told that the connection came up and went down.
 */
static int facade_cm_failed(struct facade_id *id, struct rdma_cm_event *event)
{
	enum facade_phase was = id->phase;

	id->phase = FACADE_FAILED;
	facade_id_fail_qp(id);
	if (was == FACADE_CONNECTED)
		return tell_as(id, RDMA_CM_EVENT_DISCONNECTED, 0) ?:
		       tell_as(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
	if (was == FACADE_ACCEPTED && rdma_protocol_iwarp(id->cm.device, KEEL_PORT_NUMBER))
		return tell_as(id, RDMA_CM_EVENT_ESTABLISHED, 0) ?:
		       tell_as(id, RDMA_CM_EVENT_DISCONNECTED, 0);
	return tell(id, event);
}

/*
 * This is an id's last event. nvme-rdma ignores it, as its remove callback has deleted the
 * controllers that it knows. One that is still being set up is not among those, and would keep
 * the device for ever. So the step that it waits for is made to fail. It must be that very step:
 * before rdma_connect(), rpcrdma has not set up what it wakes for a CONNECT_ERROR.
 */
static int facade_cm_removal(struct facade_id *id, struct rdma_cm_event *event)
{
	static const enum rdma_cm_event_type failures[FACADE_FAILED + 1] = {
		[FACADE_RESOLVING]	= RDMA_CM_EVENT_ADDR_ERROR,
		[FACADE_ROUTING]	= RDMA_CM_EVENT_ROUTE_ERROR,
		[FACADE_CONNECTING]	= RDMA_CM_EVENT_CONNECT_ERROR,
	};
	enum rdma_cm_event_type failure = failures[id->phase];
	int err = 0;

	id->phase = FACADE_FAILED;
	facade_id_fail_qp(id);
	if (failure)
		err = tell_as(id, failure, -ENODEV);
	return err ?: tell(id, event);
}

/*
 * ADDR_CHANGE has no row. To a consumer it means that a bond has failed over, and that it must
 * connect or listen anew. Keel sends it whenever an address goes, even for a moment. But its
 * software devices carry on when the address is back, and NFS and iSER targets would lose their
 * listeners over it.
 */
static int (*const deliveries[])(struct facade_id *id, struct rdma_cm_event *event) = {
	[KEEL_CM_ADDR_RESOLVED]		= facade_cm_resolved,
	[KEEL_CM_ADDR_ERROR]		= facade_cm_unresolved,
	[KEEL_CM_ROUTE_RESOLVED]	= facade_cm_resolved,
	[KEEL_CM_REQUEST]		= tell,
	[KEEL_CM_RESPONSE]		= facade_cm_response,
	[KEEL_CM_CONNECT_ERROR]		= facade_cm_failed,
	[KEEL_CM_UNREACHABLE]		= facade_cm_failed,
	[KEEL_CM_REJECTED]		= facade_cm_failed,
	[KEEL_CM_ESTABLISHED]		= facade_cm_established,
	[KEEL_CM_DISCONNECTED]		= tell,
	[KEEL_CM_DEVICE_REMOVAL]	= facade_cm_removal,
	[KEEL_CM_TIMEWAIT_EXIT]		= tell,
};

static struct rdma_cm_event translate_event(const struct keel_cm_event *event)
{
	const struct keel_conn_param *param = &event->param;
	const void *data = param->private_data_len ? param->private_data : NULL;

	return (struct rdma_cm_event){
		.event	= (enum rdma_cm_event_type)event->type,
		.status	= event->status,
		.param.conn = {
			.private_data		= data,
			.private_data_len	= param->private_data_len,
			.initiator_depth	= param->initiator_depth,
			.responder_resources	= param->responder_resources,
			.flow_control		= param->flow_control,
			.retry_count		= param->retry_cnt,
			.rnr_retry_count	= param->rnr_retry,
			.srq			= param->srq,
			.qp_num			= param->qpn,
		},
	};
}

static int deliver(struct facade_id *id, const struct keel_cm_event *keel_event)
{
	struct rdma_cm_event event = translate_event(keel_event);
	enum keel_cm_event_type type = keel_event->type;

	if (!deliveries[type] || (id->phase == FACADE_FAILED && type != KEEL_CM_DEVICE_REMOVAL))
		return 0;
	return deliveries[type](id, &event);
}

static void facade_cm_handler(struct keel_cm_id *keel, const struct keel_cm_event *event,
			      void *context);

/* Destroying the new id rejects the request, unless the consumer has answered it. */
static void deliver_request(struct facade_id *listener, const struct keel_cm_event *event)
{
	struct facade_id *id;
	int err;

	guard(mutex)(&listener->handler_lock);
	id = listener->phase == FACADE_FAILED ? NULL : facade_id_alloc(&listener->cm);
	if (!id) {
		keel_cm_destroy(event->new_id);
		return;
	}
	id->keel = event->new_id;
	keel_cm_set_handler(id->keel, facade_cm_handler, id);

	mutex_lock_nested(&id->handler_lock, SINGLE_DEPTH_NESTING);
	err = facade_id_refresh(id) ?: deliver(id, event);
	mutex_unlock(&id->handler_lock);
	if (err)
		rdma_destroy_id(&id->cm);
}

static void facade_cm_handler(struct keel_cm_id *keel, const struct keel_cm_event *event,
			      void *context)
{
	struct facade_id *id = context;
	int err;

	if (event->type == KEEL_CM_REQUEST) {
		deliver_request(id, event);
		return;
	}
	scoped_guard(mutex, &id->handler_lock)
		err = deliver(id, event);
	if (err)
		rdma_destroy_id(&id->cm);
}

void rdma_lock_handler(struct rdma_cm_id *cm)
{
	mutex_lock(&to_facade_id(cm)->handler_lock);
}

void rdma_unlock_handler(struct rdma_cm_id *cm)
{
	mutex_unlock(&to_facade_id(cm)->handler_lock);
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler handler,
					   void *context, enum rdma_ucm_port_space space,
					   enum ib_qp_type qp_type, const char *consumer)
{
	struct facade_id *id __free(kfree) = facade_id_alloc(&(struct rdma_cm_id){
		.event_handler = handler, .context = context, .ps = space, .qp_type = qp_type,
		.route.addr.dev_addr.net = net,
	});

	if (!id)
		return ERR_PTR(-ENOMEM);
	if (qp_type == IB_QPT_UD)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "%s cannot have a datagram id", consumer));
	id->keel = keel_cm_create(&(struct keel_cm_config){
		.name		= consumer,
		.net		= net,
		.space		= space,
		.qp_type	= (enum keel_qp_type)qp_type,
		.wq		= handler_queue,
		.handler	= facade_cm_handler,
		.context	= id,
	});
	return IS_ERR(id->keel) ? ERR_CAST(id->keel) : &no_free_ptr(id)->cm;
}

/* Handlers wait for each other: isert's, on a removal, waits until its connection is down. */
int __init facade_handler_queue_init(void)
{
	handler_queue = alloc_workqueue("keel_facade_cm", WQ_UNBOUND, WQ_UNBOUND_MAX_ACTIVE);
	return handler_queue ? 0 : -ENOMEM;
}

void facade_handler_queue_exit(void)
{
	destroy_workqueue(handler_queue);
}
