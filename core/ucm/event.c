// SPDX-License-Identifier: GPL-2.0
/* Events, from the connection manager's callback to the process that reads them. */

#include "base/quota.h"
#include "file.h"

/* The types that only this layer reports. A process writes the last two itself. */
#define MULTICAST_JOIN_EVENT	12
#define USER_EVENT		18
#define LIBRARY_EVENT		19

/* An id with so many of those unread takes no more. */
#define MAX_WRITTEN		65536

/* On two lists, so that neither reading nor destroying an id has to search. */
struct ucm_event {
	struct list_head file_node;
	struct list_head id_node;
	struct ucm_id *id;		/* the listener, for a request */
	struct ucm_id *new_id;
	struct ucm_group *group;
	struct keel_payer writer;	/* of an event that a process has written */
	struct rdma_ucm_event_resp body;
};

static bool is_written(const struct ucm_event *event)
{
	return event->body.event >= USER_EVENT;
}

static u32 *count_of(const struct ucm_event *event)
{
	return is_written(event) ? &event->id->written : &event->id->unread;
}

static void free_event(struct ucm_event *event)
{
	if (is_written(event))
		keel_memory_return(&event->writer, sizeof(*event));
	kfree(event);
}

void ucm_queue_event(struct ucm_id *id, struct ucm_event *event)
{
	lockdep_assert_held(&id->file->lock);
	event->id = id;
	list_add_tail(&event->id_node, &id->events);
	list_add_tail(&event->file_node, &id->file->events);
	++*count_of(event);
	wake_up_interruptible(&id->file->readers);
}

static void unqueue(struct ucm_event *event)
{
	list_del(&event->file_node);
	list_del(&event->id_node);
	--*count_of(event);
}

static void describe_connection(const struct keel_cm_event *from, struct rdma_ucm_conn_param *to)
{
	const struct keel_conn_param *param = &from->param;

	to->qp_num = param->qpn;
	to->srq = param->srq;
	to->responder_resources = param->responder_resources;
	to->initiator_depth = param->initiator_depth;
	to->flow_control = param->flow_control;
	to->retry_count = param->retry_cnt;
	to->rnr_retry_count = param->rnr_retry;
	to->private_data_len = param->private_data_len;
	if (param->private_data_len)
		memcpy(to->private_data, param->private_data, param->private_data_len);
}

static void describe_datagrams(const struct keel_cm_event *from, struct rdma_ucm_ud_param *to)
{
	const struct keel_conn_param *param = &from->param;

	to->qp_num = param->qpn;
	to->qkey = param->qkey;
	if (!ipv6_addr_any(&from->dest.dgid))
		ucm_write_destination(&from->dest, &to->ah_attr);
	to->private_data_len = param->private_data_len;
	if (param->private_data_len)
		memcpy(to->private_data, param->private_data, param->private_data_len);
}

/*
 * The allocation may not fail, because a program that missed an event would wait for it for
 * ever. That is affordable because each id has a bounded number of unread events.
 */
static struct ucm_event *make_event(const struct ucm_id *id, const struct keel_cm_event *from)
{
	struct ucm_event *event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);

	event->body.id = id->handle;
	event->body.event = from->type;
	event->body.status = from->status;
	event->body.ece = (struct rdma_ucm_ece){ from->param.vendor_id, from->param.options };
	if (id->qp_type == KEEL_QP_UD)
		describe_datagrams(from, &event->body.param.ud);
	else
		describe_connection(from, &event->body.param.conn);
	return event;
}

/* The connection manager has already charged the listener's owner for the new id. */
static void adopt_request(struct ucm_event *event, const struct ucm_id *listener,
			  struct keel_cm_id *cm)
{
	struct ucm_id *id = ucm_id_alloc(listener->qp_type, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);

	id->cm = keel_cm_get(cm);
	keel_cm_set_handler(cm, ucm_on_event, id);
	event->new_id = id;
	event->body.id = id->handle;
}

static bool has_unread(const struct ucm_id *id, enum keel_cm_event_type type)
{
	const struct ucm_event *event;

	list_for_each_entry(event, &id->events, id_node) {
		if (event->body.event == type)
			return true;
	}
	return false;
}

/*
 * The library cannot name a request's id before it has accepted, so it gets no event for
 * one. If the peer has given up by then, accepting fails instead.
 */
static bool wants(const struct ucm_id *id, const struct keel_cm_event *from)
{
	if (from->new_id)
		return true;
	return id->uid && !(from->type == KEEL_CM_ADDR_CHANGE && has_unread(id, from->type));
}

void ucm_on_event(struct keel_cm_id *cm, const struct keel_cm_event *from, void *context)
{
	struct ucm_id *id = context;
	struct ucm_event *event;

	/* A request that has not been read. An id that has a file never loses it. */
	if (!READ_ONCE(id->file))
		return;
	event = make_event(id, from);
	if (from->new_id)
		adopt_request(event, id, from->new_id);

	CLASS(ucm_file_of, file)(id);
	event->body.uid = id->uid;
	if (wants(id, from))
		ucm_queue_event(id, event);
	else
		kfree(event);
}

/* The caller queues it, or frees it with kfree(). */
struct ucm_event *ucm_join_event(struct ucm_group *group, u64 uid,
				 const struct keel_destination *dest)
{
	struct ucm_event *event = make_event(group->id, &(struct keel_cm_event){
		.type = MULTICAST_JOIN_EVENT, .dest = *dest,
		.param = { .qpn = KEEL_MULTICAST_QPN, .qkey = KEEL_CM_QKEY },
	});

	event->group = group;
	event->body.uid = uid;
	event->body.id = group->handle;
	return event;
}

void ucm_drop_join(struct ucm_group *group)
{
	struct ucm_event *event;

	lockdep_assert_held(&group->id->file->lock);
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
	struct ucm_event *event;

	lockdep_assert_held(&id->file->lock);
	list_for_each_entry(event, &id->events, id_node)
		list_move_tail(&event->file_node, &id->file->events);
	if (!list_empty(&id->events))
		wake_up_interruptible(&id->file->readers);
}

/* When no more can come. A request that was never read is rejected. */
void ucm_drop_events(struct ucm_id *id)
{
	struct ucm_event *event, *next;
	struct ucm_file *file = ucm_lock_file_of(id);
	LIST_HEAD(unread);

	if (!file)
		return;
	list_for_each_entry(event, &id->events, id_node)
		list_del(&event->file_node);
	list_splice_init(&id->events, &unread);
	spin_unlock(&file->lock);

	list_for_each_entry_safe(event, next, &unread, id_node) {
		if (event->new_id)
			ucm_id_destroy(event->new_id);
		free_event(event);
	}
}

static struct ucm_event *take(struct ucm_file *file)
{
	struct ucm_event *event;

	guard(spinlock)(&file->lock);
	event = list_first_entry_or_null(&file->events, struct ucm_event, file_node);
	if (!event)
		return NULL;
	unqueue(event);
	event->id->reported++;
	if (event->group)
		event->group->reported++;
	if (event->new_id) {
		ucm_id_adopt(file, event->new_id);
		keel_cm_request_read(event->id->cm);
	}
	return event;
}

int ucm_get_event(struct ucm_call *call)
{
	struct ucm_file *file = call->file;
	struct ucm_event *event;

	while (!(event = take(file))) {
		if (call->filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(file->readers, !list_empty(&file->events)))
			return -ERESTARTSYS;
	}
	call->out.event = event->body;
	free_event(event);
	return 0;
}

static int queue_written(struct ucm_id *id, struct ucm_event *event)
{
	CLASS(ucm_file_of, file)(id);

	if (!id->uid)
		return keel_refuse(-EINVAL, "id %u has no events before it is accepted",
				   id->handle);
	if (id->written >= MAX_WRITTEN)
		return keel_refuse(-ENOBUFS, "id %u has %u unread events, which is the limit",
				   id->handle, id->written);
	event->body.uid = id->uid;
	ucm_queue_event(id, event);
	return 0;
}

/* For rdma_write_cm_event(), and for the thread of rdma_resolve_addrinfo() when it has finished. */
int ucm_write_event(struct ucm_call *call)
{
	const struct ucm_write_event *in = &call->in.write_event;
	const struct keel_payer writer = keel_payer_of_caller();
	struct ucm_event *event;
	int err;

	if (in->event != USER_EVENT && in->event != LIBRARY_EVENT)
		return keel_refuse(-EINVAL, "a process cannot write an event of type %u",
				   in->event);
	err = keel_memory_take(&writer, sizeof(*event), "event");
	if (err)
		return err;
	event = kzalloc(sizeof(*event), GFP_KERNEL_ACCOUNT);
	if (!event) {
		keel_memory_return(&writer, sizeof(*event));
		return keel_refuse(-ENOMEM, "no memory for an event");
	}
	event->writer = writer;
	event->body.id = call->id->handle;
	event->body.event = in->event;
	event->body.status = in->status;
	memcpy(&event->body.param, &in->arg, sizeof(in->arg));

	err = queue_written(call->id, event);
	if (err)
		free_event(event);
	return err;
}
