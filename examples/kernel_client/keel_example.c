// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel client of Keel that talks to itself, the way a storage initiator talks to a target:
 *
 *	insmod keel_example.ko address=192.0.2.1 [source=192.0.2.2] [rounds=100]
 *
 * In each round the initiator registers a buffer and sends its key. The target reads the
 * buffer, checks every byte, and answers with a send that invalidates the key.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/scatterlist.h>
#include <keel/cm.h>
#include <keel/wr.h>

#define PORT		7471
#define DATA_SIZE	SZ_64K

static char *address, *source;
static unsigned int rounds = 100, verified;

module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "where the target listens");
module_param(source, charp, 0444);
MODULE_PARM_DESC(source, "where the initiator connects from; by default the route decides");
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "how many buffers to move; 0 for no end");
module_param(verified, uint, 0444);
MODULE_PARM_DESC(verified, "how many have been checked");

struct command {
	__be64 iova;
	__be32 rkey;
	__be32 round;
};

struct end {
	struct keel_cm_id *id;
	struct keel_context *ctx;
	struct keel_pd *pd;
	struct keel_cq *cq;
	struct keel_qp *qp;
	struct keel_mr *mr;

	struct keel_cqe received;
	struct keel_cqe read;
	struct command *command;	/* the last that was received */
	u64 command_dma;
	u8 *data;
	struct scatterlist data_sg;
	u32 round;
};

/* All that touches an id runs on this ordered queue, so the three need no lock. */
static struct workqueue_struct *wq;
static struct keel_cm_id *listener;
static struct end initiator, target;

static struct keel_endpoint target_address, source_address;
static struct net *net;

static u8 pattern(u32 round, u32 offset)
{
	return (round + offset) % 251;
}

/* The data path. After an error the QP flushes what is left, and the handlers just stop. */

static bool succeeded(const struct keel_wc *wc)
{
	if (wc->status && wc->status != KEEL_WC_WR_FLUSH_ERR)
		pr_info("stopped by %s\n", keel_wc_status_name(wc->status));
	return !wc->status;
}

static void check_post(int err)
{
	if (err)
		pr_err("cannot post: %pe\n", ERR_PTR(err));
}

static int post_receive(struct end *end)
{
	struct keel_sge sge = { end->command_dma, sizeof(*end->command), end->pd->local_dma_lkey };
	struct keel_recv_wr wr = { .cqe = &end->received, .sg_list = &sge, .num_sge = 1 };

	keel_dma_sync_for_device(end->pd->obj.dev, sge.addr, sge.length, DMA_FROM_DEVICE);
	return keel_post_recv(end->qp, &wr, NULL);
}

static void start_round(struct end *end)
{
	struct command command;
	struct keel_sge sge = { (uintptr_t)&command, sizeof(command) };
	struct keel_send_wr send = {
		.sg_list = &sge, .num_sge = 1, .opcode = KEEL_WR_SEND,
		.flags = KEEL_SEND_INLINE | KEEL_SEND_SIGNALED,
	};
	struct keel_send_wr reg = {
		.next = &send, .opcode = KEEL_WR_REG_MR,
		.reg = { end->mr, keel_mr_next_key(end->mr), IB_UVERBS_ACCESS_REMOTE_READ },
	};

	for (u32 i = 0; i < DATA_SIZE; i++)
		end->data[i] = pattern(end->round, i);
	keel_dma_sync_for_device(end->pd->obj.dev, sg_dma_address(&end->data_sg), DATA_SIZE,
				 DMA_BIDIRECTIONAL);
	if (keel_mr_map_sg(end->mr, &end->data_sg, 1, NULL, SZ_4K) != 1) {
		pr_err("the buffer does not fit its region\n");
		return;
	}
	command.iova = cpu_to_be64(end->mr->iova);
	command.rkey = cpu_to_be32(end->mr->rkey);
	command.round = cpu_to_be32(end->round);
	check_post(keel_post_send(end->qp, &reg, NULL));
}

static void example_command_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct end *end = cq->context;
	struct keel_sge sge = { sg_dma_address(&end->data_sg), DATA_SIZE, end->pd->local_dma_lkey };
	struct keel_send_wr read = {
		.cqe = &end->read, .sg_list = &sge, .num_sge = 1, .opcode = KEEL_WR_RDMA_READ,
		.flags = KEEL_SEND_SIGNALED,
	};

	if (!succeeded(wc))
		return;
	keel_dma_sync_for_cpu(cq->obj.dev, end->command_dma, wc->byte_len, DMA_FROM_DEVICE);
	read.rdma.remote_addr = be64_to_cpu(end->command->iova);
	read.rdma.rkey = be32_to_cpu(end->command->rkey);
	check_post(keel_post_send(end->qp, &read, NULL));
}

static void example_read_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct end *end = cq->context;
	struct keel_send_wr answer = {
		.opcode = KEEL_WR_SEND_WITH_INV, .flags = KEEL_SEND_SIGNALED,
		.invalidate_rkey = be32_to_cpu(end->command->rkey),
	};

	if (!succeeded(wc))
		return;
	keel_dma_sync_for_cpu(cq->obj.dev, sg_dma_address(&end->data_sg), DATA_SIZE,
			      DMA_BIDIRECTIONAL);
	for (u32 i = 0; i < DATA_SIZE; i++) {
		if (end->data[i] != pattern(be32_to_cpu(end->command->round), i)) {
			pr_err("byte %u is wrong\n", i);
			return;
		}
	}
	WRITE_ONCE(verified, verified + 1);
	check_post(post_receive(end) ?: keel_post_send(end->qp, &answer, NULL));
}

static void example_answer_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct end *end = cq->context;

	if (!succeeded(wc))
		return;
	if (!(wc->flags & KEEL_WC_WITH_INV) || wc->invalidated_rkey != end->mr->rkey) {
		pr_err("the key is still valid\n");
	} else if (++end->round == rounds) {
		pr_info("%u rounds are done\n", rounds);
	} else {
		check_post(post_receive(end));
		start_round(end);
	}
}

/* Setting up and taking down. */

/* Keeps the object, unless it is an error. */
#define keep(where, result)			\
({						\
	void *__made = (result);		\
						\
	if (!IS_ERR(__made))			\
		(where) = __made;		\
	PTR_ERR_OR_ZERO(__made);		\
})

static int map_buffers(struct end *end, struct keel_device *dev)
{
	end->command = kzalloc(sizeof(*end->command), GFP_KERNEL);
	end->data = kzalloc(DATA_SIZE, GFP_KERNEL);
	if (!end->command || !end->data)
		return -ENOMEM;
	sg_init_one(&end->data_sg, end->data, DATA_SIZE);
	if (!keel_dma_map_sg(dev, &end->data_sg, 1, DMA_BIDIRECTIONAL))
		return -ENOMEM;
	if (!keel_dma_map_single(dev, end->command, sizeof(*end->command), DMA_FROM_DEVICE,
				 &end->command_dma))
		return 0;
	keel_dma_unmap_sg(dev, &end->data_sg, 1, DMA_BIDIRECTIONAL);
	end->command_dma = 0;
	return -ENOMEM;
}

static int open_end(struct end *end, void (*received)(struct keel_cq *, const struct keel_wc *))
{
	struct keel_cq_config cq = {
		.entries = 16, .poll_context = KEEL_POLL_WORKQUEUE, .context = end,
	};
	struct keel_qp_config qp = {
		.type = KEEL_QP_RC,
		.cap = { .max_send_wr = 8, .max_send_sge = 1, .max_recv_wr = 1, .max_recv_sge = 1,
			 .max_inline_data = sizeof(struct command) },
	};
	struct keel_device *dev = keel_cm_device(end->id);
	int err;

	end->received.done = received;
	end->read.done = example_read_done;
	err = keep(end->ctx, keel_context_create(dev, KBUILD_MODNAME)) ?:
	      keep(end->pd, keel_pd_create(end->ctx)) ?:
	      keep(end->mr, keel_mr_create_fast(end->pd, DATA_SIZE / SZ_4K)) ?:
	      keep(end->cq, keel_cq_create(end->ctx, &cq)) ?:
	      map_buffers(end, dev);
	if (err)
		return err;
	qp.send_cq = end->cq;
	qp.recv_cq = end->cq;
	return keep(end->qp, keel_qp_create(end->pd, &qp, NULL)) ?:
	       keel_cm_init_qp(end->id, end->qp) ?: post_receive(end);
}

/* Also undoes an open_end() that got only part of the way. */
static void close_end(struct end *end)
{
	struct keel_device *dev = end->ctx ? end->ctx->obj.dev : NULL;

	if (end->id)
		keel_cm_destroy(end->id);
	if (end->qp) {
		keel_qp_drain(end->qp);
		keel_qp_destroy(end->qp);
	}
	if (end->cq)
		keel_cq_destroy(end->cq);
	if (end->mr)
		keel_mr_destroy(end->mr);
	if (end->command_dma) {
		keel_dma_unmap_single(dev, end->command_dma, sizeof(*end->command),
				      DMA_FROM_DEVICE);
		keel_dma_unmap_sg(dev, &end->data_sg, 1, DMA_BIDIRECTIONAL);
	}
	kfree(end->command);
	kfree(end->data);
	if (end->pd)
		keel_pd_destroy(end->pd);
	if (end->ctx)
		keel_context_destroy(end->ctx);
	*end = (struct end){};
}

/* Connections. */

static struct keel_conn_param conn_param(const struct end *end)
{
	return (struct keel_conn_param){
		.qpn = end->qp->obj.id, .initiator_depth = 1, .responder_resources = 1,
		.retry_cnt = 7, .rnr_retry = 7,
	};
}

static int connect_end(struct end *end)
{
	struct keel_conn_param param = conn_param(end);

	return keel_cm_connect(end->id, &param);
}

static int accept_end(struct end *end)
{
	struct keel_conn_param param = conn_param(end);

	return keel_cm_ready_qp(end->id, end->qp) ?: keel_cm_accept(end->id, &param);
}

/* Returns an error if the event is the end of the connection. */
static int advance(struct end *end, enum keel_cm_event_type event)
{
	int err = 0;

	switch (event) {
	case KEEL_CM_ADDR_RESOLVED:
		return keel_cm_resolve_route(end->id);
	case KEEL_CM_ROUTE_RESOLVED:
		return open_end(end, example_answer_done) ?: connect_end(end);
	case KEEL_CM_RESPONSE:		/* RoCE; iWARP goes straight to ESTABLISHED */
		err = keel_cm_ready_qp(end->id, end->qp) ?: keel_cm_accept(end->id, NULL);
		fallthrough;
	case KEEL_CM_ESTABLISHED:
		if (!err && end == &initiator)
			start_round(end);
		return err;
	case KEEL_CM_DEVICE_REMOVAL:
		return -ENODEV;
	default:
		return -ECONNRESET;
	}
}

static void example_end_event(struct keel_cm_id *id, const struct keel_cm_event *event,
			      void *context)
{
	struct end *end = context;
	int err = advance(end, event->type);

	if (!err)
		return;
	pr_info("the %s closes on event %d, status %d: %pe\n",
		end == &target ? "target" : "initiator", event->type, event->status, ERR_PTR(err));
	close_end(end);
}

static void example_listener_event(struct keel_cm_id *id, const struct keel_cm_event *event,
				   void *context)
{
	if (event->type == KEEL_CM_DEVICE_REMOVAL) {
		keel_cm_destroy(listener);
		listener = NULL;
	} else if (event->type == KEEL_CM_REQUEST && target.id) {
		keel_cm_destroy(event->new_id);		/* which rejects it */
	} else if (event->type == KEEL_CM_REQUEST) {
		target.id = event->new_id;
		keel_cm_set_handler(target.id, example_end_event, &target);
		if (open_end(&target, example_command_done) || accept_end(&target))
			close_end(&target);
	}
}

static struct keel_cm_id *create_id(keel_cm_handler *handler, void *context)
{
	return keel_cm_create(&(struct keel_cm_config){
		.name = KBUILD_MODNAME, .net = net, .space = RDMA_PS_TCP, .qp_type = KEEL_QP_RC,
		.wq = wq, .handler = handler, .context = context,
	});
}

static int start_error;

static void example_start_work(struct work_struct *work)
{
	start_error = keep(listener, create_id(example_listener_event, NULL)) ?:
		      keel_cm_bind(listener, &target_address) ?: keel_cm_listen(listener, 1) ?:
		      keep(initiator.id, create_id(example_end_event, &initiator)) ?:
		      keel_cm_resolve_addr(initiator.id, source ? &source_address : NULL,
					   &target_address, 2000);
}

static void example_stop_work(struct work_struct *work)
{
	if (listener)
		keel_cm_destroy(listener);
	close_end(&initiator);
	close_end(&target);
}

static DECLARE_WORK(start_work, example_start_work);
static DECLARE_WORK(stop_work, example_stop_work);

static void example_exit(void)
{
	queue_work(wq, &stop_work);
	flush_work(&stop_work);
	destroy_workqueue(wq);
}

static bool parse(const char *text, const char *port, struct keel_endpoint *endpoint)
{
	struct sockaddr_storage storage;

	return !inet_pton_with_scope(net, AF_UNSPEC, text, port, &storage) &&
	       keel_endpoint_read((union keel_sockaddr *)&storage, endpoint);
}

static int __init example_init(void)
{
	net = current->nsproxy->net_ns;
	if (!address || !parse(address, __stringify(PORT), &target_address) ||
	    (source && !parse(source, "0", &source_address))) {
		pr_err("address, and source if it is given, must be IP addresses\n");
		return -EINVAL;
	}
	wq = alloc_ordered_workqueue(KBUILD_MODNAME, 0);
	if (!wq)
		return -ENOMEM;
	queue_work(wq, &start_work);
	flush_work(&start_work);
	if (start_error)
		example_exit();
	return start_error;
}

module_init(example_init);
module_exit(example_exit);
MODULE_DESCRIPTION("An example of a kernel client of Keel");
MODULE_LICENSE("GPL");
