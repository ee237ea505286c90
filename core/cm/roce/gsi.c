// SPDX-License-Identifier: GPL-2.0
/* Making QP 1, receiving from it, and starting it again when it has failed. */

#include <linux/ip.h>
#include <linux/vmalloc.h>

#include "base/counter.h"
#include "base/gid.h"
#include "base/vlan.h"
#include "gsi.h"
#include "verbs/verbs.h"

#define RECEIVES	511
#define BUDGET		64	/* completions for each run of the work item */

struct receive_buffer {
	u8 grh[KEEL_GRH_SIZE] __aligned(8);
	u8 mad[CM_MAD_SIZE];
};

struct buffers {
	struct receive_buffer receive[RECEIVES];
	u8 send[GSI_SENDS][CM_MAD_SIZE];
};

struct gsi {
	struct cm_device device;
	gsi_receiver *receive;
	struct mad_queue queue;

	struct buffers *buffers;
	struct keel_context *ctx;
	struct keel_pd *pd;
	struct keel_mr *mr;
	struct keel_cq *cq;
	struct keel_qp *qp;

	struct keel_cqe *cqes;		/* one for each receive buffer */
	atomic_t flushed;		/* receives, since the QP was started */
	struct work_struct poll_work;
	struct delayed_work restart_work;
};

struct mad_queue *gsi_queue(struct cm_device *device)
{
	return &container_of(device, struct gsi, device)->queue;
}

static int post_receive(struct gsi *gsi, u32 slot)
{
	const struct keel_sge sge = {
		.addr	= (unsigned long)&gsi->buffers->receive[slot],
		.length	= sizeof(struct receive_buffer),
		.lkey	= gsi->mr->lkey,
	};
	const struct keel_recv_wr wr = { .cqe = &gsi->cqes[slot], .sg_list = &sge, .num_sge = 1 };

	return keel_post_recv(gsi->qp, &wr, NULL);
}

/* An IPv4 header takes the second half of the GRH's place. */
static const struct iphdr *ipv4_header(const u8 *grh)
{
	return (const void *)grh + KEEL_GRH_SIZE - sizeof(struct iphdr);
}

static void read_address(const u8 *grh, struct gsi_address *from)
{
	const struct ipv6hdr *ip6 = (const void *)grh;

	if (from->gid->type == KEEL_GID_ROCE_V2 && ipv6_addr_v4mapped(&from->gid->addr)) {
		ipv6_addr_set_v4mapped(ipv4_header(grh)->saddr, &from->peer);
		from->traffic_class = ipv4_header(grh)->tos;
	} else {
		from->peer = ip6->saddr;
		from->traffic_class = ip6_tclass(ip6_flowinfo(ip6));
		from->flow_label = ntohl(ip6_flowlabel(ip6));
	}
}

/* A card does not say which GID a datagram came to, so that is found by address and VLAN. */
static struct keel_gid *get_arrival_gid(struct keel_port *port, const struct keel_wc *wc,
					const u8 *grh)
{
	struct in6_addr to = ((const struct ipv6hdr *)grh)->daddr;

	if (wc->flags & KEEL_WC_WITH_GID_INDEX)
		return keel_gid_get(port, wc->gid_index);
	if (wc->network == KEEL_NETWORK_ROCE_V1)
		return keel_vlan_gid_get(port, &to, wc->vlan_id, KEEL_GID_ROCE_V1);
	if (wc->network == KEEL_NETWORK_IPV4)
		ipv6_addr_set_v4mapped(ipv4_header(grh)->daddr, &to);
	else if (wc->network != KEEL_NETWORK_IPV6 || ipv6_addr_v4mapped(&to))
		return NULL;
	return keel_vlan_gid_get(port, &to, wc->vlan_id, KEEL_GID_ROCE_V2);
}

static bool deliver(struct gsi *gsi, const struct keel_wc *wc, const struct receive_buffer *buffer)
{
	struct gsi_address from = { .qpn = wc->src_qp };

	if (wc->status || wc->byte_len != sizeof(*buffer))
		return false;
	from.gid = get_arrival_gid(&gsi->device.dev->port, wc, buffer->grh);
	if (!from.gid)
		return false;
	read_address(buffer->grh, &from);
	gsi->receive(&gsi->device, &from, buffer->mad);
	keel_gid_put(from.gid);
	return true;
}

static void gsi_receive_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct gsi *gsi = cq->context;
	u32 slot = wc->cqe - gsi->cqes;

	if (wc->status == KEEL_WC_WR_FLUSH_ERR) {
		if (atomic_inc_return(&gsi->flushed) == RECEIVES)
			queue_delayed_work(cm_workqueue, &gsi->restart_work, 0);
		return;
	}
	if (!deliver(gsi, wc, &gsi->buffers->receive[slot]))
		keel_count(gsi->device.dev, KEEL_COUNT_CM_MALFORMED);
	post_receive(gsi, slot);
}

/*
 * The core's own polling is for I/O that must go on under memory reclaim. These handlers
 * allocate memory and wait for ids, and could hold up that queue's one rescuer thread.
 */
static void gsi_poll_work(struct work_struct *work)
{
	struct gsi *gsi = container_of(work, struct gsi, poll_work);

	keel_cq_arm(gsi->cq, false);
	if (keel_cq_process(gsi->cq, BUDGET) == BUDGET)
		queue_work(cm_workqueue, work);
}

static void gsi_notify(struct keel_cq *cq)
{
	struct gsi *gsi = cq->context;

	queue_work(cm_workqueue, &gsi->poll_work);
}

static int start_qp(struct gsi *gsi, enum keel_qp_state first)
{
	static const u32 masks[] = {
		[KEEL_QP_INIT]	= KEEL_QP_PKEY_INDEX | KEEL_QP_PORT | KEEL_QP_QKEY,
		[KEEL_QP_RTS]	= KEEL_QP_SQ_PSN,
	};
	struct keel_qp_attr attr = { .port = KEEL_PORT_NUMBER, .qkey = GSI_QKEY };
	int err = 0;

	for (attr.state = first; attr.state <= KEEL_QP_RTS && !err; attr.state++)
		err = keel_qp_modify(gsi->qp, &attr, KEEL_QP_STATE | masks[attr.state]);
	if (err)
		return err;
	atomic_set(&gsi->flushed, 0);
	keel_cq_arm(gsi->cq, false);
	for (u32 slot = 0; slot < RECEIVES && !err; slot++)
		err = post_receive(gsi, slot);
	return err;
}

/*
 * A card may fail the QP over one bad datagram, and flushes every request then. A reset
 * would discard the completions of sends, so it waits for those as well.
 */
static void gsi_restart_work(struct work_struct *work)
{
	struct gsi *gsi = container_of(work, struct gsi, restart_work.work);

	if (!mad_queue_pause(&gsi->queue)) {
		queue_delayed_work(cm_workqueue, &gsi->restart_work, DIV_ROUND_UP(HZ, 100));
		return;
	}
	if (start_qp(gsi, KEEL_QP_RESET) && atomic_read(&gsi->flushed) == RECEIVES)
		queue_delayed_work(cm_workqueue, &gsi->restart_work, HZ);
	mad_queue_resume(&gsi->queue);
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

static int create_buffers(struct gsi *gsi)
{
	gsi->cqes = kcalloc(RECEIVES, sizeof(*gsi->cqes), GFP_KERNEL);
	gsi->buffers = gsi->cqes ? vzalloc(sizeof(*gsi->buffers)) : NULL;
	if (!gsi->buffers)
		return -ENOMEM;
	for (u32 slot = 0; slot < RECEIVES; slot++)
		gsi->cqes[slot].done = gsi_receive_done;
	return keep(gsi->mr, keel_mr_create_buffer(gsi->pd, gsi->buffers, sizeof(*gsi->buffers)));
}

static int create_cq(struct gsi *gsi)
{
	const struct keel_cq_config config = {
		.entries	= RECEIVES + GSI_SENDS,
		.poll_context	= KEEL_POLL_DIRECT,
		.context	= gsi,
		.notify		= gsi_notify,
	};

	return keep(gsi->cq, keel_cq_create(gsi->ctx, &config));
}

static int create_qp(struct gsi *gsi)
{
	const struct keel_qp_config config = {
		.type		= KEEL_QP_GSI,
		.send_cq	= gsi->cq,
		.recv_cq	= gsi->cq,
		.cap		= {
			.max_send_wr = GSI_SENDS, .max_send_sge = 1,
			.max_recv_wr = RECEIVES, .max_recv_sge = 1,
		},
	};
	int err = keep(gsi->qp, keel_qp_create(gsi->pd, &config, NULL));

	gsi->queue.qp = gsi->qp;
	gsi->queue.buffers = gsi->buffers->send;
	gsi->queue.lkey = gsi->mr->lkey;
	return err;
}

struct cm_device *gsi_open(struct keel_device *dev, const struct cm_transport *transport,
			   gsi_receiver *receive)
{
	struct gsi *gsi = kzalloc(sizeof(*gsi), GFP_KERNEL);
	int err;

	if (!gsi)
		return ERR_PTR(-ENOMEM);
	cm_device_init(&gsi->device, dev, transport);
	gsi->receive = receive;
	mad_queue_init(&gsi->queue, &gsi->device);
	INIT_WORK(&gsi->poll_work, gsi_poll_work);
	INIT_DELAYED_WORK(&gsi->restart_work, gsi_restart_work);

	err = keep(gsi->ctx, keel_context_create_core(dev, "keel_cm")) ?:
	      keep(gsi->pd, keel_pd_create(gsi->ctx)) ?:
	      create_buffers(gsi) ?: create_cq(gsi) ?: create_qp(gsi) ?:
	      start_qp(gsi, KEEL_QP_INIT);
	if (!err)
		return &gsi->device;
	gsi_close(&gsi->device);
	return ERR_PTR(err);
}

/* Also undoes a gsi_open() that got only part of the way. */
void gsi_close(struct cm_device *device)
{
	struct gsi *gsi = container_of(device, struct gsi, device);

	disable_delayed_work_sync(&gsi->restart_work);
	mad_queue_stop(&gsi->queue);
	/* A card can go on notifying until the CQ is destroyed. */
	disable_work_sync(&gsi->poll_work);
	if (gsi->qp)
		keel_qp_destroy(gsi->qp);
	mad_queue_destroy(&gsi->queue);
	if (gsi->cq)
		keel_cq_destroy(gsi->cq);
	if (gsi->mr)
		keel_mr_destroy(gsi->mr);
	if (gsi->pd)
		keel_pd_destroy(gsi->pd);
	if (gsi->ctx)
		keel_context_destroy(gsi->ctx);
	vfree(gsi->buffers);
	kfree(gsi->cqes);
	kfree(gsi);
}
