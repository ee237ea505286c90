// SPDX-License-Identifier: GPL-2.0
/*
 * The MADs that a device's QP 1 is to send.
 *
 * Senders have an id locked, so they never wait. Each MAD's peer is resolved afresh, and
 * the MAD is posted at once if the neighbour is known, a buffer is free and the address
 * handle is cached. Otherwise it is queued. All that may wait for a card's firmware is
 * done by the queue's own work item with no lock held, so a card that has stalled holds
 * up nothing but its own MADs.
 */

#include "addr/path.h"
#include "base/counter.h"
#include "base/gid.h"
#include "base/vlan.h"
#include "mad_queue.h"

#define MAX_QUEUED		16384
#define MAX_OPTIONAL_RESOLVING	64

/* How long a device that is going may take to send its ids' last messages. */
#define FLUSH_TIME		HZ

struct queued_mad {
	struct list_head node;
	struct mad_queue *queue;
	struct keel_resolution resolution;
	struct keel_owner sender;
	u32 qpn;
	bool neighbour_changed;
	bool optional_resolving;
	u8 bytes[CM_MAD_SIZE];
};

static void kick(struct mad_queue *queue)
{
	mod_delayed_work(cm_workqueue, &queue->work, 0);
}

static u32 in_flight(const struct mad_queue *queue)
{
	lockdep_assert_held(&queue->lock);
	return queue->posted - queue->completed;
}

static void dequeue(struct queued_mad *mad, bool sent)
{
	struct mad_queue *queue = mad->queue;

	lockdep_assert_held(&queue->lock);
	keel_count(queue->device->dev, sent ? KEEL_COUNT_CM_SENT : KEEL_COUNT_CM_UNSENT);
	queue->count--;
	queue->optional_resolving -= mad->optional_resolving;
	list_del(&mad->node);
	keel_resolution_cancel(&mad->resolution);
	keel_path_release(&mad->resolution.path);
	put_pid(mad->sender.pid);
	kfree(mad);
	if (list_empty(&queue->ready))
		wake_up(&queue->progress);
}

static void post(struct queued_mad *mad, struct cached_ah *cached)
{
	struct mad_queue *queue = mad->queue;
	u32 slot = queue->posted % GSI_SENDS;
	const struct keel_sge sge = {
		(unsigned long)queue->buffers[slot], CM_MAD_SIZE, queue->lkey
	};
	const struct keel_send_wr wr = {
		.cqe		= &queue->cqe,
		.sg_list	= &sge,
		.num_sge	= 1,
		.opcode		= KEEL_WR_SEND,
		.flags		= KEEL_SEND_SIGNALED,
		.ud.ah		= cached->ah,
		.ud.remote_qpn	= mad->qpn,
		.ud.remote_qkey	= GSI_QKEY,
	};
	int err;

	memcpy(queue->buffers[slot], mad->bytes, CM_MAD_SIZE);
	err = keel_post_send(queue->qp, &wr, NULL);
	if (!err) {
		cached->users++;
		queue->sending[slot] = cached;
		queue->posted++;
	}
	dequeue(mad, !err);
}

static bool can_post(const struct mad_queue *queue)
{
	return in_flight(queue) < GSI_SENDS && !queue->paused && !queue->failures;
}

static u32 generation(const struct mad_queue *queue)
{
	return atomic_read(&queue->device->gid_changes);
}

/* Posts in order. Returns the MAD at which it has stopped, if that needs an address handle. */
static struct queued_mad *post_ready(struct mad_queue *queue)
{
	while (!list_empty(&queue->ready) && can_post(queue)) {
		struct queued_mad *mad = list_first_entry(&queue->ready, struct queued_mad, node);
		struct cached_ah *cached = ah_cache_find(&queue->ahs, &mad->resolution.path,
							 generation(queue));

		if (!cached)
			return mad;
		post(mad, cached);
	}
	return NULL;
}

static void post_or_kick(struct mad_queue *queue)
{
	if (post_ready(queue))
		kick(queue);
}

static void mad_queue_send_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct mad_queue *queue = container_of(wc->cqe, struct mad_queue, cqe);

	guard(mutex)(&queue->lock);
	queue->sending[queue->completed++ % GSI_SENDS]->users--;
	if (wc->status) {
		keel_count(queue->device->dev, KEEL_COUNT_CM_UNSENT);
		queue->failures++;
	}
	if (queue->failures && !in_flight(queue))
		kick(queue);
	post_or_kick(queue);
}

static void file_by_result(struct queued_mad *mad, int resolved)
{
	if (!resolved)
		list_move_tail(&mad->node, &mad->queue->ready);
	else if (resolved != -EINPROGRESS)
		dequeue(mad, false);
}

/* There is no timer here: the neighbour code always ends a question, one way or the other. */
static void mad_queue_neighbour_changed(struct keel_resolution *resolution)
{
	struct queued_mad *mad = container_of(resolution, struct queued_mad, resolution);

	WRITE_ONCE(mad->neighbour_changed, true);
	/* Pairs with the xchg() in poll_neighbours(). */
	smp_store_release(&mad->queue->neighbour_changed, true);
	kick(mad->queue);
}

static void poll_neighbours(struct mad_queue *queue)
{
	struct queued_mad *mad, *next;

	guard(mutex)(&queue->lock);
	if (!xchg(&queue->neighbour_changed, false))
		return;
	list_for_each_entry_safe(mad, next, &queue->resolving, node) {
		if (xchg(&mad->neighbour_changed, false))
			file_by_result(mad, keel_resolution_poll(&mad->resolution));
	}
}

/*
 * A send that fails, as one from a GID that has just gone may, moves the QP to SQE and
 * flushes those behind it. Nothing is posted from then until the QP is in RTS again.
 */
static void recover_send_queue(struct mad_queue *queue)
{
	const struct keel_qp_attr attr = { .state = KEEL_QP_RTS };

	scoped_guard(mutex, &queue->lock) {
		if (!queue->failures || in_flight(queue))
			return;
	}
	keel_qp_modify(queue->qp, &attr, KEEL_QP_STATE);
	guard(mutex)(&queue->lock);
	queue->failures = 0;
}

static void trim_ahs(struct mad_queue *queue, u32 keep)
{
	struct cached_ah *cached;

	for (;;) {
		scoped_guard(mutex, &queue->lock)
			cached = ah_cache_evict(&queue->ahs, keep);
		if (!cached)
			return;
		cached_ah_destroy(cached);
	}
}

/* Returns whether there may be more to post. */
static bool post_with_new_ah(struct mad_queue *queue)
{
	u32 made_in = generation(queue);
	struct cached_ah *cached;
	struct queued_mad *mad;
	struct keel_path path;

	scoped_guard(mutex, &queue->lock) {
		mad = post_ready(queue);
		if (!mad)
			return false;
		/* Others cannot post the MAD, and so free it: only this task adds handles. */
		path = mad->resolution.path;
	}
	trim_ahs(queue, GSI_SENDS - 1);
	cached = cached_ah_create(queue->qp->obj.pd, &path, made_in);

	guard(mutex)(&queue->lock);
	if (!cached) {
		dequeue(mad, false);
		return true;
	}
	ah_cache_add(&queue->ahs, cached);
	/* Even if the GIDs have changed again, or a flapping address could starve the queue. */
	if (can_post(queue))
		post(mad, cached);
	return true;
}

static void mad_queue_work(struct work_struct *work)
{
	struct mad_queue *queue = container_of(work, struct mad_queue, work.work);

	recover_send_queue(queue);
	do {
		poll_neighbours(queue);
		cond_resched();
	} while (post_with_new_ah(queue));
	trim_ahs(queue, GSI_SENDS);

	guard(mutex)(&queue->lock);
	if (queue->ahs.count)
		queue_delayed_work(cm_workqueue, &queue->work, AH_CACHE_IDLE_TIME);
}

/* NULL if @limit are queued already. The new MAD is on no list yet. */
static struct queued_mad *enqueue(struct mad_queue *queue, const u8 bytes[CM_MAD_SIZE], u32 limit)
{
	struct queued_mad *mad = queue->count < limit ? kzalloc(sizeof(*mad), GFP_KERNEL) : NULL;

	lockdep_assert_held(&queue->lock);
	if (!mad) {
		keel_count(queue->device->dev, KEEL_COUNT_CM_UNSENT);
		return NULL;
	}
	mad->queue = queue;
	memcpy(mad->bytes, bytes, CM_MAD_SIZE);
	queue->count++;
	return mad;
}

/*
 * @sender, if there is one, hears why a MAD could not go. One that is @optional is a
 * repeat, or an answer to a peer that we have no id for. Anybody can cause those, so only
 * a few may wait for a neighbour: else packets from a silent address would fill the queue.
 */
void mad_queue_send(struct mad_queue *queue, const struct gsi_address *to,
		    const u8 bytes[CM_MAD_SIZE], const struct keel_owner *sender, bool optional)
{
	struct keel_resolution *resolution;
	struct queued_mad *mad;
	int resolved;

	guard(mutex)(&queue->lock);
	mad = enqueue(queue, bytes, MAX_QUEUED);
	if (!mad)
		return;
	mad->qpn = KEEL_GSI_QPN;
	if (sender)
		mad->sender = (struct keel_owner){ get_pid(sender->pid), sender->uid };

	keel_gid_hold(to->gid);
	resolution = &mad->resolution;
	resolution->path.sgid = to->gid;
	resolution->path.dest.dgid = to->peer;
	resolution->path.dest.traffic_class = to->traffic_class;
	resolution->path.dest.service_level = keel_vlan_priority(to->gid, to->traffic_class);
	resolution->route.asker = &mad->sender;
	resolution->changed = mad_queue_neighbour_changed;

	list_add_tail(&mad->node, &queue->resolving);
	resolved = keel_resolution_start(resolution);
	if (resolved == -EINPROGRESS && optional) {
		mad->optional_resolving = true;
		if (++queue->optional_resolving > MAX_OPTIONAL_RESOLVING)
			resolved = -ENOBUFS;
	}
	file_by_result(mad, resolved);
	post_or_kick(queue);
}

/* For a program's MAD. Those get only half of the queue, so that connections go on. */
int mad_queue_send_along(struct mad_queue *queue, const struct keel_path *path, u32 qpn,
			 const u8 bytes[CM_MAD_SIZE])
{
	struct queued_mad *mad;

	guard(mutex)(&queue->lock);
	mad = enqueue(queue, bytes, MAX_QUEUED / 2);
	if (!mad)
		return keel_refuse(-ENOMEM, "%s has no room for a MAD beside the %u that wait",
				   queue->device->dev->name, queue->count);
	mad->qpn = qpn;
	keel_gid_hold(path->sgid);
	mad->resolution.path = *path;
	list_add_tail(&mad->node, &queue->ready);
	post_or_kick(queue);
	return 0;
}

/* Stops posting, for the QP to be reset. Returns whether every send has completed. */
bool mad_queue_pause(struct mad_queue *queue)
{
	guard(mutex)(&queue->lock);
	queue->paused = true;
	return !in_flight(queue);
}

void mad_queue_resume(struct mad_queue *queue)
{
	guard(mutex)(&queue->lock);
	queue->paused = false;
	post_or_kick(queue);
}

void mad_queue_init(struct mad_queue *queue, struct cm_device *device)
{
	queue->device = device;
	queue->cqe.done = mad_queue_send_done;
	INIT_DELAYED_WORK(&queue->work, mad_queue_work);
	init_waitqueue_head(&queue->progress);
	mutex_init(&queue->lock);
	INIT_LIST_HEAD(&queue->resolving);
	INIT_LIST_HEAD(&queue->ready);
	INIT_LIST_HEAD(&queue->ahs.entries);
}

/* Before the QP is destroyed. What needs no neighbour gets a last chance to go. */
void mad_queue_stop(struct mad_queue *queue)
{
	wait_event_timeout(queue->progress, list_empty(&queue->ready), FLUSH_TIME);
	mad_queue_pause(queue);
	disable_delayed_work_sync(&queue->work);
}

/* After the QP has been destroyed, so that no send uses an address handle. */
void mad_queue_destroy(struct mad_queue *queue)
{
	struct queued_mad *mad, *next;

	scoped_guard(mutex, &queue->lock) {
		list_splice_init(&queue->resolving, &queue->ready);
		list_for_each_entry_safe(mad, next, &queue->ready, node)
			dequeue(mad, false);
		while (in_flight(queue))
			queue->sending[queue->completed++ % GSI_SENDS]->users--;
	}
	trim_ahs(queue, 0);
	mutex_destroy(&queue->lock);
}
