// SPDX-License-Identifier: GPL-2.0
/*
 * The descriptors from which a process reads asynchronous and completion events.
 *
 * A queue lists the sources that have something unread, and each source keeps
 * its own backlog. So an event needs no allocation and cannot be lost, and a
 * process that never reads costs nothing more.
 */

#include <linux/file.h>
#include <linux/poll.h>

#include "event.h"

/* As many as one source has kinds of event. */
#define MAX_BACKLOG 8

/* For each file, which has one for each process that imports it. */
#define MAX_ASYNC_QUEUES 1024

struct source {
	struct uverbs_queue *queue;	/* its lock guards the rest */
	struct list_head node;		/* linked while unread > 0 */
	u64 element;
	u32 unread;
	u32 read;
	u8 events[MAX_BACKLOG];		/* asynchronous ones, oldest first */
};

struct uverbs_queue {
	struct kref ref;		/* its descriptor, its file's list, and subscriptions */
	enum uverbs_queue_kind kind;
	const struct uverbs_file *file;	/* until it is disconnected; only ever compared */
	struct list_head node;		/* in its file's list */
	bool closed;

	spinlock_t lock;		/* ready, disconnected and the sources */
	struct list_head ready;
	bool disconnected;
	wait_queue_head_t readers;
	struct fasync_struct *fasync;

	struct keel_event_handler handler;	/* asynchronous queues only */
	struct keel_device *heard;		/* where that is registered; under hearing_lock */
	struct source device;
	struct source port;
};

/* What an object's callbacks point to. */
struct subscription {
	struct source async;
	struct source completion;
};

static DEFINE_MUTEX(hearing_lock);

static void uverbs_free_queue(struct kref *ref)
{
	kfree(container_of(ref, struct uverbs_queue, ref));
}

static void init_source(struct source *source, struct uverbs_queue *queue, u64 element)
{
	source->queue = queue;
	source->element = element;
	INIT_LIST_HEAD(&source->node);
}

static void wake_readers(struct uverbs_queue *queue)
{
	wake_up_interruptible(&queue->readers);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

static void forget_event(struct source *source, unsigned int index)
{
	memmove(&source->events[index], &source->events[index + 1], --source->unread - index);
}

/*
 * An unread event of the same kind is dropped, and the new one goes to the end. After PORT_ERR,
 * PORT_ACTIVE and PORT_ERR, for example, the process reads PORT_ACTIVE and PORT_ERR, so the
 * last event that it reads gives the present state.
 */
static void add_to_backlog(struct source *source, enum keel_event event)
{
	const u8 *same = memchr(source->events, event, source->unread);

	if (same)
		forget_event(source, same - source->events);
	else if (source->unread == MAX_BACKLOG)
		forget_event(source, 0);
	source->events[source->unread] = event;
}

static void post(struct source *source, enum keel_event event)
{
	struct uverbs_queue *queue = source->queue;

	if (!queue)
		return;
	scoped_guard(spinlock_irqsave, &queue->lock) {
		if (queue->kind == UVERBS_ASYNC_EVENTS)
			add_to_backlog(source, event);
		if (source->unread < U32_MAX)
			source->unread++;
		if (list_empty(&source->node))
			list_add_tail(&source->node, &queue->ready);
	}
	wake_readers(queue);
}

/*
 * Takes the next event of either kind of queue. A completion event has the layout of the first
 * field of an asynchronous one, so its reader copies out only that field.
 */
static int take(struct uverbs_queue *queue, struct ib_uverbs_async_event_desc *event)
{
	struct source *source;

	guard(spinlock_irq)(&queue->lock);
	source = list_first_entry_or_null(&queue->ready, struct source, node);
	if (!source)
		return queue->disconnected ? -EIO : -EAGAIN;

	event->element = source->element;
	event->event_type = source->events[0];
	source->read++;
	if (queue->kind == UVERBS_ASYNC_EVENTS)
		forget_event(source, 0);
	else
		source->unread--;

	list_del_init(&source->node);
	if (source->unread)
		list_add_tail(&source->node, &queue->ready);
	return 0;
}

static __poll_t poll_queue(struct uverbs_queue *queue)
{
	guard(spinlock_irq)(&queue->lock);
	if (!list_empty(&queue->ready))
		return EPOLLIN | EPOLLRDNORM;
	return queue->disconnected ? EPOLLERR : 0;
}

static ssize_t uverbs_queue_read(struct file *filp, char __user *buffer, size_t length, loff_t *pos)
{
	struct uverbs_queue *queue = filp->private_data;
	struct ib_uverbs_async_event_desc event = {};
	size_t size = queue->kind == UVERBS_ASYNC_EVENTS ? sizeof(event) :
							   sizeof(struct ib_uverbs_comp_event_desc);
	int err;

	if (length < size)
		return keel_refuse(-EINVAL, "an event has %zu bytes, and the buffer %zu", size,
				   length);
	/*
	 * An event counts as read once it is taken, and destroying its object waits for the
	 * program to acknowledge it. So test the buffer first: an event that was lost to a bad
	 * buffer would never be acknowledged.
	 */
	if (clear_user(buffer, size))
		return -EFAULT;

	while ((err = take(queue, &event)) == -EAGAIN && !(filp->f_flags & O_NONBLOCK)) {
		if (wait_event_interruptible(queue->readers, poll_queue(queue)))
			return -ERESTARTSYS;
	}
	if (err)
		return err;
	return copy_to_user(buffer, &event, size) ? -EFAULT : size;
}

static __poll_t uverbs_queue_poll(struct file *filp, poll_table *table)
{
	struct uverbs_queue *queue = filp->private_data;

	poll_wait(filp, &queue->readers, table);
	return poll_queue(queue);
}

static int uverbs_queue_fasync(int fd, struct file *filp, int on)
{
	struct uverbs_queue *queue = filp->private_data;

	return fasync_helper(fd, filp, on, &queue->fasync);
}

/* A port's event goes to every handler with interrupts off, so a closed queue must not keep one. */
static void stop_hearing(struct uverbs_queue *queue)
{
	guard(mutex)(&hearing_lock);
	if (queue->heard)
		keel_event_handler_unregister(queue->heard, &queue->handler);
	queue->heard = NULL;
}

static int uverbs_queue_release(struct inode *inode, struct file *filp)
{
	struct uverbs_queue *queue = filp->private_data;

	stop_hearing(queue);
	WRITE_ONCE(queue->closed, true);
	kref_put(&queue->ref, uverbs_free_queue);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner		= THIS_MODULE,
	.read		= uverbs_queue_read,
	.poll		= uverbs_queue_poll,
	.fasync		= uverbs_queue_fasync,
	.release	= uverbs_queue_release,
};

static const struct uverbs_fd_type queue_type = {
	.name		= "[infinibandevent]",
	.purpose	= "events",
	.fops		= &queue_fops,
	.size		= sizeof(struct uverbs_queue),
};

static void uverbs_device_event(struct keel_event_handler *handler, enum keel_event event)
{
	struct uverbs_queue *queue = container_of(handler, struct uverbs_queue, handler);

	/* disconnect() posts the fatal event, so that its reader finds the device gone. */
	if (event != KEEL_EVENT_DEVICE_FATAL)
		post(&queue->port, event);
}

static void disconnect(struct uverbs_file *file, struct uverbs_queue *queue)
{
	if (queue->kind == UVERBS_ASYNC_EVENTS) {
		stop_hearing(queue);
		if (!keel_gate_is_open(&file->udev->gate))
			post(&queue->device, KEEL_EVENT_DEVICE_FATAL);
	}
	scoped_guard(spinlock_irq, &queue->lock)
		queue->disconnected = true;
	wake_readers(queue);
	WRITE_ONCE(queue->file, NULL);
	list_del(&queue->node);
	kref_put(&queue->ref, uverbs_free_queue);
}

/* When @file is emptied. Readers get what is queued, and then EIO. */
void uverbs_queues_disconnect(struct uverbs_file *file)
{
	struct uverbs_queue *queue, *next;

	list_for_each_entry_safe(queue, next, &file->queues, node)
		disconnect(file, queue);
}

/*
 * Adds a queue to the file's list, and drops those whose descriptors have been closed. Closing
 * a descriptor only marks its queue, because the uverbs file may have been freed by then.
 */
static int connect(struct uverbs_file *file, struct uverbs_queue *new)
{
	struct uverbs_queue *queue, *next;
	unsigned int async = 0;

	guard(mutex)(&file->lock);
	list_for_each_entry_safe(queue, next, &file->queues, node) {
		if (!READ_ONCE(queue->closed)) {
			async += queue->kind == UVERBS_ASYNC_EVENTS;
			continue;
		}
		if (queue == file->async)
			file->async = NULL;
		disconnect(file, queue);
	}

	if (new->kind == UVERBS_ASYNC_EVENTS && async == MAX_ASYNC_QUEUES)
		return keel_refuse(-EMFILE, "a context has at most %d descriptors for its events",
				   MAX_ASYNC_QUEUES);

	kref_get(&new->ref);
	new->file = file;
	list_add_tail(&new->node, &file->queues);
	if (new->kind == UVERBS_ASYNC_EVENTS) {
		new->heard = file->udev->dev;
		keel_event_handler_register(new->heard, &new->handler);
		file->async = file->async ?: new;
	}
	return 0;
}

int uverbs_queue_create(struct uverbs_file *file, enum uverbs_queue_kind kind, struct uverbs_fd *fd)
{
	struct uverbs_queue *queue = uverbs_fd_reserve(fd, &queue_type);

	if (IS_ERR(queue))
		return PTR_ERR(queue);
	kref_init(&queue->ref);
	queue->kind = kind;
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->ready);
	init_waitqueue_head(&queue->readers);
	queue->handler.event = uverbs_device_event;
	init_source(&queue->device, queue, 0);
	init_source(&queue->port, queue, KEEL_PORT_NUMBER);
	return connect(file, queue);
}

static void uverbs_object_event(struct keel_object *obj, enum keel_event event)
{
	struct subscription *subscription = obj->callbacks.data;

	post(&subscription->async, event);
}

static void uverbs_completion_event(struct keel_cq *cq)
{
	struct subscription *subscription = cq->obj.callbacks.data;

	post(&subscription->completion, 0);
}

static struct uverbs_queue *get_queue(const struct uverbs_file *file, int fd,
				      enum uverbs_queue_kind kind)
{
	struct uverbs_queue *queue = NULL;
	struct file *filp = fget(fd);

	if (!filp)
		return NULL;
	if (filp->f_op == &queue_fops)
		queue = filp->private_data;
	if (queue && queue->kind == kind && READ_ONCE(queue->file) == file)
		kref_get(&queue->ref);
	else
		queue = NULL;
	fput(filp);
	return queue;
}

static int attach_channel(struct source *source, struct uverbs_file *file, int fd, u64 user_handle)
{
	init_source(source, fd < 0 ? NULL : get_queue(file, fd, UVERBS_COMPLETION_EVENTS),
		    user_handle);
	if (fd < 0 || source->queue)
		return 0;
	return keel_refuse(-EBADF, "descriptor %d is no completion channel of this context", fd);
}

static int attach_events(struct source *source, struct uverbs_file *file, int fd, u64 user_handle)
{
	if (fd >= 0) {
		init_source(source, get_queue(file, fd, UVERBS_ASYNC_EVENTS), user_handle);
		return source->queue ? 0 :
		       keel_refuse(-EBADF, "descriptor %d is not for this context's events", fd);
	}
	guard(mutex)(&file->lock);
	if (file->async)
		kref_get(&file->async->ref);
	init_source(source, file->async, user_handle);
	return 0;
}

/*
 * Makes the callbacks of an object that is about to be created. A negative @channel_fd is no
 * channel, and a negative @event_fd is the context's first descriptor for events.
 */
int uverbs_subscribe(struct uverbs_file *file, u64 user_handle, int channel_fd, int event_fd,
		     struct keel_callbacks *callbacks)
{
	struct subscription *subscription = kzalloc(sizeof(*subscription), GFP_KERNEL_ACCOUNT);
	const struct keel_callbacks made = {
		.event		= uverbs_object_event,
		.completion	= uverbs_completion_event,
		.data		= subscription,
	};
	int err;

	if (!subscription)
		return -ENOMEM;
	err = attach_channel(&subscription->completion, file, channel_fd, user_handle) ?:
	      attach_events(&subscription->async, file, event_fd, user_handle);
	if (err)
		uverbs_unsubscribe(&made);
	else
		*callbacks = made;
	return err;
}

static u32 drop_source(struct source *source)
{
	struct uverbs_queue *queue = source->queue;

	if (!queue)
		return 0;
	scoped_guard(spinlock_irq, &queue->lock)
		list_del(&source->node);
	kref_put(&queue->ref, uverbs_free_queue);
	return source->read;
}

/* After the object is gone. Its unread events go too: they would name freed memory. */
struct uverbs_events_read uverbs_unsubscribe(const struct keel_callbacks *callbacks)
{
	struct subscription *subscription = callbacks->data;
	struct uverbs_events_read read = {};

	if (subscription) {
		read.async = drop_source(&subscription->async);
		read.completions = drop_source(&subscription->completion);
		kfree(subscription);
	}
	return read;
}
