// SPDX-License-Identifier: GPL-2.0
/*
 * A device's QP 1, which carries the connection manager's datagrams. Sending
 * resolves the peer afresh each time and never waits: a MAD goes when its
 * neighbour has answered and a buffer is free. All under cm_lock.
 */

#include <linux/ip.h>
#include <linux/vmalloc.h>

#include "addr/path.h"
#include "base/counter.h"
#include "base/gid.h"
#include "base/vlan.h"
#include "gsi.h"
#include "verbs/verbs.h"

#define GSI_QKEY	0x80010000
#define RECEIVES	511
#define SENDS		64	/* a power of two, so that the counts can wrap */
#define BUDGET		64	/* completions for each run of the work item */

/* MADs that wait, in all, and those among them that wait for a neighbour and can be spared. */
#define MAX_LETTERS		16384
#define MAX_SPARE_RESOLVING	64

struct buffers {
	struct {
		u8 grh[KEEL_GRH_SIZE] __aligned(8);
		u8 mad[CM_MAD_SIZE];
	} receive[RECEIVES];
	u8 send[SENDS][CM_MAD_SIZE];
};

struct gsi {
	struct cm_device device;
	gsi_receiver *receive;
	struct work_struct work;
	struct timer_list retry;	/* queues the work, to start the QP again */
	bool closing;			/* written under cm_lock */

	struct buffers *buffers;
	struct keel_context *ctx;
	struct keel_pd *pd;
	struct keel_mr *mr;
	struct keel_cq *cq;
	struct keel_qp *qp;

	struct keel_ah *sending[SENDS];	/* by buffer; they complete in order */
	u32 sent;
	u32 completed;
	u32 flushed;			/* receives, since the QP was started */

	struct list_head resolving;
	struct list_head ready;
	bool neighbour_changed;
	u32 letters;
	u32 spare_resolving;
};

struct letter {
	struct list_head node;
	struct gsi *gsi;
	struct keel_resolution resolution;
	struct keel_owner sender;
	bool changed;
	bool spare_resolving;
	u8 mad[CM_MAD_SIZE];
};

static struct ib_uverbs_sge buffer_at(const struct gsi *gsi, const void *buffer, u32 length)
{
	return (struct ib_uverbs_sge){ (unsigned long)buffer, length, gsi->mr->lkey };
}

static int post_receive(struct gsi *gsi, u32 slot)
{
	const struct ib_uverbs_sge buffer =
		buffer_at(gsi, &gsi->buffers->receive[slot], sizeof(*gsi->buffers->receive));

	return keel_qp_post_recv(gsi->qp, slot, &buffer);
}

static void discard(struct letter *letter, bool sent)
{
	struct gsi *gsi = letter->gsi;

	keel_count(gsi->device.dev, sent ? KEEL_COUNT_CM_SENT : KEEL_COUNT_CM_UNSENT);
	gsi->letters--;
	gsi->spare_resolving -= letter->spare_resolving;
	list_del(&letter->node);
	keel_resolution_cancel(&letter->resolution);
	keel_path_release(&letter->resolution.path);
	put_pid(letter->sender.pid);
	kfree(letter);
}

static bool post(struct gsi *gsi, const struct letter *letter)
{
	u32 slot = gsi->sent % SENDS;
	struct keel_datagram datagram = {
		.wr_id	= RECEIVES,
		.data	= buffer_at(gsi, gsi->buffers->send[slot], CM_MAD_SIZE),
		.ah	= keel_ah_create_for(gsi->pd, &letter->resolution.path, NULL),
		.qpn	= KEEL_GSI_QPN,
		.qkey	= GSI_QKEY,
	};

	if (IS_ERR(datagram.ah))
		return false;
	memcpy(gsi->buffers->send[slot], letter->mad, CM_MAD_SIZE);
	if (keel_qp_post_datagram(gsi->qp, &datagram)) {
		keel_destroy(&datagram.ah->obj);
		return false;
	}
	gsi->sending[slot] = datagram.ah;
	gsi->sent++;
	return true;
}

static u32 in_flight(const struct gsi *gsi)
{
	return gsi->sent - gsi->completed;
}

static void post_ready(struct gsi *gsi)
{
	while (!list_empty(&gsi->ready) && in_flight(gsi) < SENDS) {
		struct letter *letter = list_first_entry(&gsi->ready, struct letter, node);

		discard(letter, post(gsi, letter));
	}
}

static void file_letter(struct letter *letter, int resolved)
{
	if (!resolved)
		list_move_tail(&letter->node, &letter->gsi->ready);
	else if (resolved != -EINPROGRESS)
		discard(letter, false);
}

/* There is no timer here: the neighbour code always ends a question, one way or the other. */
static void on_neighbour_change(struct keel_resolution *resolution)
{
	struct letter *letter = container_of(resolution, struct letter, resolution);

	WRITE_ONCE(letter->changed, true);
	WRITE_ONCE(letter->gsi->neighbour_changed, true);
	queue_work(cm_workqueue, &letter->gsi->work);
}

/*
 * @sender, if there is one, hears why a MAD could not go. One that is @spare is a
 * repeat or an answer to a stranger: anybody can cause those, and a silent
 * neighbour must not make them crowd out the rest.
 */
void gsi_send(struct cm_device *device, const struct gsi_address *to, const u8 mad[CM_MAD_SIZE],
	      const struct keel_owner *sender, bool spare)
{
	struct gsi *gsi = container_of(device, struct gsi, device);
	struct letter *letter = NULL;
	int resolved;

	if (gsi->letters < MAX_LETTERS)
		letter = kzalloc(sizeof(*letter), GFP_KERNEL);
	if (!letter) {
		keel_count(device->dev, KEEL_COUNT_CM_UNSENT);
		return;
	}
	letter->gsi = gsi;
	if (sender)
		letter->sender = (struct keel_owner){ get_pid(sender->pid), sender->uid };
	memcpy(letter->mad, mad, CM_MAD_SIZE);

	keel_gid_hold(to->gid);
	letter->resolution.path.sgid = to->gid;
	letter->resolution.path.dest.dgid = to->peer;
	letter->resolution.path.dest.traffic_class = to->traffic_class;
	letter->resolution.path.dest.service_level = keel_vlan_priority(to->gid, to->traffic_class);
	letter->resolution.route.asker = &letter->sender;
	letter->resolution.changed = on_neighbour_change;

	gsi->letters++;
	list_add_tail(&letter->node, &gsi->resolving);
	resolved = keel_resolution_start(&letter->resolution);
	if (resolved == -EINPROGRESS && spare) {
		letter->spare_resolving = true;
		if (++gsi->spare_resolving > MAX_SPARE_RESOLVING)
			resolved = -ENOBUFS;
	}
	file_letter(letter, resolved);
	post_ready(gsi);
}

/* An IPv4 header takes the second half of the place, and our GID says which it is. */
static void read_address(const u8 *grh, struct gsi_address *from)
{
	const struct iphdr *ip4 = (const void *)grh + KEEL_GRH_SIZE - sizeof(*ip4);
	const struct ipv6hdr *ip6 = (const void *)grh;

	if (ipv6_addr_v4mapped(&from->gid->addr)) {
		ipv6_addr_set_v4mapped(ip4->saddr, &from->peer);
		from->traffic_class = ip4->tos;
	} else {
		from->peer = ip6->saddr;
		from->traffic_class = ip6_tclass(ip6_flowinfo(ip6));
	}
}

static struct keel_gid *get_arrival_gid(struct gsi *gsi, const struct ib_uverbs_wc *wc)
{
	const u8 *grh = gsi->buffers->receive[wc->wr_id].grh;
	const struct iphdr *ip4 = (const void *)grh + KEEL_GRH_SIZE - sizeof(*ip4);
	struct keel_port *port = &gsi->device.dev->port;
	struct in6_addr to = ((const struct ipv6hdr *)grh)->daddr;

	if (!(wc->wc_flags & KEEL_WC_BY_VLAN))
		return keel_gid_get(port, wc->slid);
	if (wc->sl == KEEL_WC_SL_IPV4)
		ipv6_addr_set_v4mapped(ip4->daddr, &to);
	else if (wc->sl != KEEL_WC_SL_IPV6 || ipv6_addr_v4mapped(&to))
		return NULL;
	return keel_vlan_gid_get(port, &to, wc->slid);
}

static void take_receive(struct gsi *gsi, const struct ib_uverbs_wc *wc)
{
	struct keel_device *dev = gsi->device.dev;
	struct gsi_address from = { wc->status ? NULL : get_arrival_gid(gsi, wc) };

	if (from.gid && wc->byte_len == sizeof(*gsi->buffers->receive)) {
		read_address(gsi->buffers->receive[wc->wr_id].grh, &from);
		gsi->receive(&gsi->device, &from, gsi->buffers->receive[wc->wr_id].mad);
	} else {
		keel_count(dev, KEEL_COUNT_CM_MALFORMED);
	}
	if (from.gid)
		keel_gid_put(from.gid);
	post_receive(gsi, wc->wr_id);
}

static void take_send(struct gsi *gsi)
{
	keel_destroy(&gsi->sending[gsi->completed++ % SENDS]->obj);
}

/* A send that fails, as one from a GID that has just gone may, stops those after it. */
static void resume_sending(struct gsi *gsi)
{
	const struct keel_qp_attr attr = { .state = KEEL_QP_RTS };

	keel_qp_modify(gsi->qp, &attr, KEEL_QP_STATE, NULL);
}

/* Also for a QP that has failed and given everything back. A card may fail it over one datagram. */
static int run_qp(struct gsi *gsi, enum keel_qp_state first)
{
	static const u32 masks[] = {
		[KEEL_QP_INIT]	= KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_QKEY,
		[KEEL_QP_RTS]	= KEEL_QP_SQ_PSN,
	};
	struct keel_qp_attr attr = { .port = KEEL_PORT_NUMBER, .qkey = GSI_QKEY };
	int err = 0;

	for (attr.state = first; attr.state <= KEEL_QP_RTS && !err; attr.state++)
		err = keel_qp_modify(gsi->qp, &attr, KEEL_QP_STATE | masks[attr.state], NULL);
	if (err)
		return err;
	gsi->flushed = 0;
	keel_cq_arm(gsi->cq, false);
	for (u32 slot = 0; slot < RECEIVES && !err; slot++)
		err = post_receive(gsi, slot);
	return err;
}

static void poll_neighbours(struct gsi *gsi)
{
	struct letter *letter, *next;

	if (!xchg(&gsi->neighbour_changed, false))
		return;
	list_for_each_entry_safe(letter, next, &gsi->resolving, node) {
		if (xchg(&letter->changed, false))
			file_letter(letter, keel_resolution_poll(&letter->resolution));
	}
}

static void work(struct work_struct *item)
{
	struct gsi *gsi = container_of(item, struct gsi, work);
	struct ib_uverbs_wc wc;
	int budget = BUDGET;

	guard(mutex)(&cm_lock);
	if (gsi->closing)
		return;

	keel_cq_arm(gsi->cq, false);
	for (; budget && keel_cq_poll(gsi->cq, &wc); budget--) {
		if (wc.wr_id == RECEIVES)
			take_send(gsi);
		else if (wc.status == KEEL_WC_FLUSHED)
			gsi->flushed++;
		else
			take_receive(gsi, &wc);
		if (wc.wr_id == RECEIVES && wc.status) {
			keel_count(gsi->device.dev, KEEL_COUNT_CM_UNSENT);
			if (!in_flight(gsi) || wc.status != KEEL_WC_FLUSHED)
				resume_sending(gsi);
		}
	}
	if (!budget)
		queue_work(cm_workqueue, item);
	if (gsi->flushed == RECEIVES && !in_flight(gsi) && run_qp(gsi, KEEL_QP_RESET))
		mod_timer(&gsi->retry, jiffies + HZ);
	poll_neighbours(gsi);
	post_ready(gsi);
}

static void on_completion(struct keel_object *cq)
{
	struct gsi *gsi = cq->callbacks.data;

	queue_work(cm_workqueue, &gsi->work);
}

static void on_retry(struct timer_list *timer)
{
	queue_work(cm_workqueue, &container_of(timer, struct gsi, retry)->work);
}

/* Keeps the object, unless it is an error. */
#define keep(where, result)			\
({						\
	void *__made = (result);		\
						\
	if (!IS_ERR(__made))			\
		(where) = __made;		\
	PTR_ERR_OR_ZERO(__made);		\
})

static int register_buffers(struct gsi *gsi)
{
	struct keel_mr_attr attr = { .access = IB_UVERBS_ACCESS_LOCAL_WRITE };
	int err;

	gsi->buffers = vzalloc(sizeof(*gsi->buffers));
	if (!gsi->buffers)
		return -ENOMEM;
	attr.iova = (unsigned long)gsi->buffers;
	err = keep(attr.umem, keel_umem_wrap(gsi->buffers, sizeof(*gsi->buffers))) ?:
	      keep(gsi->mr, keel_mr_create(gsi->pd, &attr, NULL));
	if (err)
		keel_umem_release(attr.umem);
	return err;
}

static int start_qp(struct gsi *gsi)
{
	const struct keel_qp_config config = {
		KEEL_QP_GSI, gsi->cq, gsi->cq, .cap = { SENDS, RECEIVES, 1, 1 },
	};

	return keep(gsi->qp, keel_qp_create(gsi->pd, &config, NULL, NULL)) ?:
	       run_qp(gsi, KEEL_QP_INIT);
}

struct cm_device *gsi_open(struct keel_device *dev, const struct cm_transport *transport,
			   gsi_receiver *receive)
{
	struct gsi *gsi = kzalloc(sizeof(*gsi), GFP_KERNEL);
	const struct keel_callbacks callbacks = { .completion = on_completion, .data = gsi };
	int err;

	if (!gsi)
		return ERR_PTR(-ENOMEM);
	gsi->device.dev = dev;
	gsi->device.transport = transport;
	INIT_LIST_HEAD(&gsi->device.ids);
	gsi->receive = receive;
	INIT_WORK(&gsi->work, work);
	timer_setup(&gsi->retry, on_retry, 0);
	INIT_LIST_HEAD(&gsi->resolving);
	INIT_LIST_HEAD(&gsi->ready);

	err = keep(gsi->ctx, keel_context_create(dev, "keel_cm")) ?:
	      keep(gsi->pd, keel_pd_create(gsi->ctx, NULL)) ?:
	      register_buffers(gsi) ?:
	      keep(gsi->cq, keel_cq_create(gsi->ctx, RECEIVES + SENDS, 0, &callbacks, NULL)) ?:
	      start_qp(gsi);
	if (!err)
		return &gsi->device;
	gsi_close(&gsi->device);
	return ERR_PTR(err);
}

/* Sends what is ready and can go without waiting: these are the ids' last words. */
static void flush_letters(struct gsi *gsi)
{
	struct letter *letter, *next;
	struct ib_uverbs_wc wc;

	guard(mutex)(&cm_lock);
	gsi->closing = true;
	while (!list_empty(&gsi->ready) && keel_cq_poll(gsi->cq, &wc)) {
		if (wc.wr_id == RECEIVES)
			take_send(gsi);
		post_ready(gsi);
	}
	list_splice_init(&gsi->resolving, &gsi->ready);
	list_for_each_entry_safe(letter, next, &gsi->ready, node)
		discard(letter, false);
}

/* Also undoes a gsi_open() that got only part of the way. */
void gsi_close(struct cm_device *device)
{
	struct gsi *gsi = container_of(device, struct gsi, device);

	flush_letters(gsi);
	if (gsi->qp)
		keel_destroy(&gsi->qp->obj);
	/* A card's notice of a completion can come until the CQ is destroyed. */
	disable_work_sync(&gsi->work);
	timer_shutdown_sync(&gsi->retry);
	while (in_flight(gsi))
		take_send(gsi);
	if (gsi->cq)
		keel_destroy(&gsi->cq->obj);
	if (gsi->mr)
		keel_destroy(&gsi->mr->obj);
	if (gsi->pd)
		keel_destroy(&gsi->pd->obj);
	if (gsi->ctx)
		keel_destroy(&gsi->ctx->obj);
	vfree(gsi->buffers);
	kfree(gsi);
}
