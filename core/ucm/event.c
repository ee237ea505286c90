// SPDX-License-Identifier: GPL-2.0
/* Events, from the connection manager's callback to the process that reads them. */

#include "file.h"

#define MULTICAST_JOIN_EVENT 12

/* On two lists, so that neither reading nor destroying an id has to search. */
struct event {
	struct list_head file_node;
	struct list_head id_node;
	struct ucm_id *id;		/* the listener, for a request */
	struct ucm_id *new_id;
	struct ucm_group *group;
	struct rdma_ucm_event_resp body;
};

static void queue(struct ucm_id *id, struct event *event)
{
	event->id = id;
	list_add_tail(&event->id_node, &id->events);
	list_add_tail(&event->file_node, &id->file->events);
	id->unread++;
	wake_up_interruptible(&id->file->readers);
}

static void unqueue(struct event *event)
{
	list_del(&event->file_node);
	list_del(&event->id_node);
	event->id->unread--;
}

static void describe_connection(const struct keel_cm_event *from, struct rdma_ucm_conn_param *to)
{
	const struct keel_cm_offer *offer = &from->offer;

	to->qp_num = offer->qpn;
	to->srq = offer->srq;
	to->responder_resources = offer->max_peer_reads;
	to->initiator_depth = offer->max_reads;
	to->flow_control = offer->flow_control;
	to->retry_count = offer->retries;
	to->rnr_retry_count = offer->rnr_retries;
	to->private_data_len = offer->data_length;
	if (offer->data_length)
		memcpy(to->private_data, offer->data, offer->data_length);
}

static void describe_datagrams(const struct keel_cm_event *from, struct rdma_ucm_ud_param *to)
{
	const struct keel_cm_offer *offer = &from->offer;

	to->qp_num = offer->qpn;
	to->qkey = offer->qkey;
	if (!ipv6_addr_any(&from->dest.dgid))
		ucm_write_destination(&from->dest, &to->ah_attr);
	to->private_data_len = offer->data_length;
	if (offer->data_length)
		memcpy(to->private_data, offer->data, offer->data_length);
}

/* A program that missed any but a request would wait for ever, and an id has only a few. */
static struct event *make_event(const struct ucm_id *id, const struct keel_cm_event *from)
{
	struct event *event = kzalloc(sizeof(*event),
				      GFP_KERNEL_ACCOUNT | (from->new_id ? 0 : __GFP_NOFAIL));

	if (!event)
		return NULL;
	event->body.uid = id->uid;
	event->body.id = id->handle;
	event->body.event = from->type;
	event->body.status = from->status;
	event->body.ece = (struct rdma_ucm_ece){ from->offer.vendor_id, from->offer.options };
	if (id->qp_type == KEEL_QP_UD)
		describe_datagrams(from, &event->body.param.ud);
	else
		describe_connection(from, &event->body.param.conn);
	return event;
}

static int queue_request(struct ucm_id *listener, const struct keel_cm_event *from,
			 void **new_context)
{
	struct event *event;

	if (listener->unread >= listener->backlog)
		return -ENOBUFS;
	event = make_event(listener, from);
	if (!event)
		return -ENOMEM;
	event->new_id = ucm_id_alloc(listener->qp_type);
	if (!event->new_id) {
		kfree(event);
		return -ENOMEM;
	}
	event->new_id->cm = from->new_id;
	event->body.id = event->new_id->handle;
	*new_context = event->new_id;
	queue(listener, event);
	return 0;
}

static bool has_unread(const struct ucm_id *id, enum keel_cm_event_type type)
{
	const struct event *event;

	list_for_each_entry(event, &id->events, id_node) {
		if (event->body.event == type)
			return true;
	}
	return false;
}

int ucm_on_event(void *context, const struct keel_cm_event *from, void **new_context)
{
	struct ucm_id *id = context;

	guard(mutex)(&ucm_lock);
	if (from->new_id)
		return queue_request(id, from, new_context);

	/* The library cannot name a request's id before it accepts, which then fails instead. */
	if (id->file && id->uid &&
	    !(from->type == KEEL_CM_ADDR_CHANGE && has_unread(id, from->type)))
		queue(id, make_event(id, from));
	return 0;
}

void ucm_queue_join(struct ucm_group *group, u64 uid, const struct keel_destination *dest)
{
	struct event *event = make_event(group->id, &(struct keel_cm_event){
		.type = MULTICAST_JOIN_EVENT, .dest = *dest,
		.offer = { .qpn = KEEL_MULTICAST_QPN, .qkey = KEEL_CM_QKEY },
	});

	lockdep_assert_held(&ucm_lock);
	event->group = group;
	event->body.uid = uid;
	event->body.id = group->handle;
	queue(group->id, event);
}

void ucm_drop_join(struct ucm_group *group)
{
	struct event *event;

	lockdep_assert_held(&ucm_lock);
	list_for_each_entry(event, &group->id->events, id_node) {
		if (event->group == group) {
			unqueue(event);
			kfree(event);
			return;
		}
	}
}

/* To the file that the id has just been put in. */
void ucm_move_events(struct ucm_id *id)
{
	struct event *event;

	lockdep_assert_held(&ucm_lock);
	list_for_each_entry(event, &id->events, id_node)
		list_move_tail(&event->file_node, &id->file->events);
	if (id->unread)
		wake_up_interruptible(&id->file->readers);
}

/* When no more can come. A request that was never read is rejected. */
void ucm_drop_events(struct ucm_id *id)
{
	struct event *event, *next;
	LIST_HEAD(unread);

	scoped_guard(mutex, &ucm_lock) {
		list_for_each_entry(event, &id->events, id_node)
			list_del(&event->file_node);
		list_splice_init(&id->events, &unread);
	}
	list_for_each_entry_safe(event, next, &unread, id_node) {
		if (event->new_id)
			ucm_id_destroy(event->new_id);
		kfree(event);
	}
}

static bool take(struct ucm_file *file, struct rdma_ucm_event_resp *body)
{
	struct event *event;

	guard(mutex)(&ucm_lock);
	event = list_first_entry_or_null(&file->events, struct event, file_node);
	if (!event)
		return false;
	unqueue(event);
	event->id->reported++;
	if (event->group)
		event->group->reported++;
	if (event->new_id)
		ucm_id_adopt(file, event->new_id);
	*body = event->body;
	kfree(event);
	return true;
}

int ucm_get_event(struct ucm_call *call)
{
	struct ucm_file *file = call->file;

	while (!take(file, &call->out.event)) {
		if (call->filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(file->readers, !list_empty(&file->events)))
			return -ERESTARTSYS;
	}
	return 0;
}
