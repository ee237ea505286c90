// SPDX-License-Identifier: GPL-2.0
/* One end of a connection: making it, posting to it, and hearing of its completions. */

#include "test.h"

/* 4.096 us << 14 is 67 ms, so that a QP which wrongly spends its retries soon fails. */
#define ACK_TIMEOUT 14

#define CM_FAILURES (BIT(KEEL_CM_ADDR_ERROR) | BIT(KEEL_CM_CONNECT_ERROR) | \
		     BIT(KEEL_CM_UNREACHABLE) | BIT(KEEL_CM_REJECTED))

static enum keel_poll_context poll_context(void)
{
	if (this_case->flags & DIRECT)
		return KEEL_POLL_DIRECT;
	return this_case->flags & WORKQUEUE ? KEEL_POLL_WORKQUEUE : KEEL_POLL_SOFTIRQ;
}

static void begin_io(void)
{
	if (this_case->flags & IRQS_OFF)
		local_irq_disable();
}

static void end_io(void)
{
	if (!(this_case->flags & IRQS_OFF))
		return;
	expect(irqs_disabled());
	local_irq_enable();
}

/* Completions */

static void verbs_test_done(struct keel_cq *cq, const struct keel_wc *wc)
{
	struct log *log = cq->context;

	expect_eq(atomic_inc_return(&log->running), 1);
	expect_eq(!!in_serving_softirq(), cq->poll_context == KEEL_POLL_SOFTIRQ);
	if (cq->poll_context == KEEL_POLL_WORKQUEUE)
		might_sleep();
	if (cq->poll_context == KEEL_POLL_DIRECT)
		expect(!current_work());
	if (log->hook)
		log->hook(wc);
	log->wc[atomic_read(&log->added) % TAGS] = *wc;
	atomic_dec(&log->running);
	atomic_inc_return(&log->added);
	wake_up_all(&changed);
}

struct keel_cqe tags[TAGS] = { [0 ... TAGS - 1] = { verbs_test_done } };

static void verbs_test_notify(struct keel_cq *cq)
{
	struct log *log = cq->context;

	atomic_inc(&log->notified);
	wake_up_all(&changed);
}

/* How many completions the handler has logged that the case has not looked at. */
int unseen(struct log *log)
{
	return atomic_read_acquire(&log->added) - log->taken;
}

/* Waits for one. After a failure it returns an old one. */
const struct keel_wc *next_wc(struct log *log)
{
	while (!unseen(log) && !has_failed()) {
		int notified = atomic_read(&log->notified);

		if (log->cq->poll_context == KEEL_POLL_DIRECT) {
			begin_io();
			keel_cq_arm(log->cq, false);
			keel_cq_process(log->cq, -1);
			end_io();
		}
		wait_until(unseen(log) || atomic_read(&log->notified) != notified);
	}
	return &log->wc[log->taken++ % TAGS];
}

const struct keel_wc *check_wc(struct log *log, int tag, enum keel_wc_status status,
			       const char *function, int line)
{
	const struct keel_wc *wc = next_wc(log);

	check_equal(wc->status, status, "the status", function, line);
	check_equal(wc->cqe - tags, tag, "the tag", function, line);
	return wc;
}

static void note_event(struct end *end, enum keel_event event)
{
	set_bit(event, &end->events);
	wake_up_all(&changed);
}

static void verbs_test_event(struct keel_object *obj, enum keel_event event)
{
	note_event(obj->callbacks.data, event);
}

/* Only a CQ for receives is ever too small. */
static void verbs_test_cq_event(struct keel_object *obj, enum keel_event event)
{
	note_event(container_of(obj->callbacks.data, struct end, receives), event);
}

void wait_for_event(struct end *end, enum keel_event event)
{
	wait_until(test_bit(event, &end->events));
}

/* Requests. All are signalled. */

struct keel_sge sge_at(const struct end *end, u32 offset, u32 length)
{
	return (struct keel_sge){ end->dma + offset, length, end->pd->local_dma_lkey };
}

void post(struct keel_qp *qp, const struct keel_send_wr *wr)
{
	begin_io();
	expect_eq(keel_post_send(qp, wr, NULL), 0);
	end_io();
}

/* @rkey is also the key to invalidate, for the opcodes that do so. */
void post_rdma(struct end *end, int tag, enum keel_wr_opcode opcode, struct keel_sge sge,
	       u64 remote_addr, u32 rkey)
{
	post(end->qp, &(struct keel_send_wr){
		.cqe = &tags[tag], .sg_list = &sge, .num_sge = !!sge.length, .opcode = opcode,
		.flags = KEEL_SEND_SIGNALED, .invalidate_rkey = rkey, .rdma = { remote_addr, rkey },
	});
}

void post_send(struct end *end, int tag, u32 offset, u32 length)
{
	post_rdma(end, tag, KEEL_WR_SEND, sge_at(end, offset, length), 0, 0);
}

/* A local invalidation, or an empty send that invalidates. */
void post_key(struct end *end, int tag, enum keel_wr_opcode opcode, u32 key)
{
	post_rdma(end, tag, opcode, sge_at(end, 0, 0), 0, key);
}

void post_receive_to(struct keel_qp *qp, int tag, struct keel_sge sge)
{
	const struct keel_recv_wr wr = { .cqe = &tags[tag], .sg_list = &sge, .num_sge = 1 };
	struct keel_srq *srq = qp->config.srq;

	begin_io();
	expect_eq(srq ? keel_post_srq_recv(srq, &wr, NULL) : keel_post_recv(qp, &wr, NULL), 0);
	end_io();
}

void post_receive(struct end *end, int tag, u32 offset, u32 length)
{
	post_receive_to(end->qp, tag, sge_at(end, offset, length));
}

void map_range(struct end *end, struct keel_mr *mr, u32 offset, u32 length)
{
	struct scatterlist sg;

	sg_init_one(&sg, end->buffer + offset, length);
	begin_io();
	expect_eq(keel_dma_map_sg(end->dev, &sg, 1, DMA_BIDIRECTIONAL), 1);
	expect_eq(keel_mr_map_sg(mr, &sg, 1, NULL, SZ_4K), 1);
	end_io();
}

void post_registration(struct end *end, int tag, struct keel_mr *mr, u32 access)
{
	post(end->qp, &(struct keel_send_wr){
		.cqe = &tags[tag], .opcode = KEEL_WR_REG_MR, .flags = KEEL_SEND_SIGNALED,
		.reg = { mr, keel_mr_next_key(mr), access },
	});
}

/* Registers the end's first region, and waits for that. */
struct keel_mr *open_range(struct end *end, u32 offset, u32 length, u32 access)
{
	map_range(end, end->mr[0], offset, length);
	post_registration(end, 0, end->mr[0], access);
	expect_eq(expect_done(&end->sends, 0)->opcode, KEEL_WC_REG_MR);
	return end->mr[0];
}

/*
 * Leaves DEPTH requests in the send queue that cannot complete until the peer posts a receive.
 * Their tags count up from the one that it returns. The first is a send that finds no receive.
 * iWARP completes that at once, but the reads behind it get no answer.
 */
int fill_send_queue(struct end *end)
{
	post_send(end, 0, 0, 1);
	if (iwarp)
		expect_done(&end->sends, 0);
	for (int tag = 1; tag < DEPTH + iwarp; tag++)
		post_rdma(end, tag, KEEL_WR_RDMA_READ, sge_at(end, 0, 0), 0, 0);
	return iwarp;
}

/* Objects */

void *unless_error(void *object)
{
	return expect_eq(PTR_ERR_OR_ZERO(object), 0) ? object : NULL;
}

struct keel_qp *create_qp(struct end *end, enum keel_qp_type type)
{
	const struct keel_callbacks callbacks = { .event = verbs_test_event, .data = end };
	u32 sges = min(end->dev->attr.max_sge, MOST_SGES);
	const struct keel_qp_config config = {
		.type = type, .send_cq = end->sends.cq, .recv_cq = end->receives.cq,
		.srq = end->srq,
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH, .max_send_sge = sges,
			 .max_recv_sge = sges, .max_inline_data = INLINE_SIZE },
	};

	return unless_error(keel_qp_create(end->pd, &config, &callbacks));
}

static void create_cq(struct end *end, struct log *log)
{
	bool small = (this_case->flags & SMALL_CQ) && log == &end->receives;
	const struct keel_cq_config config = {
		.entries	= small ? DEPTH / 2 : TAGS,
		.poll_context	= poll_context(),
		.context	= log,
		.notify		= poll_context() == KEEL_POLL_DIRECT ? verbs_test_notify : NULL,
		.event		= small ? verbs_test_cq_event : NULL,
	};

	log->cq = unless_error(keel_cq_create(end->ctx, &config));
}

static bool open_end(struct end *end)
{
	const struct keel_callbacks callbacks = { .event = verbs_test_event, .data = end };
	const struct keel_srq_attr srq = { .max_wr = DEPTH, .max_sge = 1 };

	end->dev = keel_cm_device(end->id);
	expect_eq(end->dev->attr.protocol == KEEL_PROTOCOL_IWARP, iwarp);
	end->ctx = unless_error(keel_context_create(end->dev, KBUILD_MODNAME));
	end->pd = end->ctx ? unless_error(keel_pd_create(end->ctx)) : NULL;
	end->buffer = kmemdup(end->original, BUFFER_SIZE, GFP_KERNEL);
	if (!end->pd || !expect(end->buffer))
		return false;
	expect(!keel_dma_map_single(end->dev, end->buffer, BUFFER_SIZE, DMA_BIDIRECTIONAL,
				    &end->dma));
	create_cq(end, &end->sends);
	create_cq(end, &end->receives);
	for (int i = 0; i < REGIONS; i++)
		end->mr[i] = unless_error(keel_mr_create_fast(end->pd, REGION_PAGES));
	if (this_case->flags & SHARED)
		end->srq = unless_error(keel_srq_create(end->pd, &srq, &callbacks));
	end->qp = has_failed() ? NULL : create_qp(end, KEEL_QP_RC);
	return end->qp && expect_eq(keel_cm_init_qp(end->id, end->qp), 0);
}

/* Every object starts with its struct keel_object. */
static void destroy(void *object)
{
	if (object)
		expect_eq(keel_destroy(object), 0);
}

void close_end(struct end *end)
{
	if (end->id)
		keel_cm_destroy(end->id);
	destroy(end->spare);
	destroy(end->qp);
	destroy(end->srq);
	for (int i = 0; i < REGIONS; i++)
		destroy(end->mr[i]);
	destroy(end->sends.cq);
	destroy(end->receives.cq);
	if (end->dma)
		keel_dma_unmap_single(end->dev, end->dma, BUFFER_SIZE, DMA_BIDIRECTIONAL);
	destroy(end->pd);
	destroy(end->ctx);
	kfree(end->buffer);
	memset(end, 0, sizeof(*end));
}

/* Connecting. The handler only takes notes, and the case's own task acts on them. */

static void verbs_test_cm_event(struct keel_cm_id *id, const struct keel_cm_event *event,
				void *context)
{
	struct end *end = context;

	if (event->type == KEEL_CM_REQUEST)
		end->id = event->new_id;
	expect_eq(BIT(event->type) & CM_FAILURES, 0);
	/* Fully ordered, so whoever sees the bit sees the id. */
	test_and_set_bit(event->type, &end->cm_events);
	wake_up_all(&changed);
}

/* Whether a call has succeeded, and @event has then come to @end. */
static bool leads_to(int err, struct end *end, enum keel_cm_event_type event)
{
	expect_eq(err, 0);
	wait_until(test_bit_acquire(event, &end->cm_events));
	return !has_failed();
}

static struct keel_cm_id *create_id(struct end *end)
{
	return unless_error(keel_cm_create(&(struct keel_cm_config){
		.name = KBUILD_MODNAME, .net = &init_net, .space = RDMA_PS_TCP,
		.qp_type = KEEL_QP_RC, .wq = system_long_wq, .handler = verbs_test_cm_event,
		.context = end,
	}));
}

static void shake_hands(struct end *a, struct end *b)
{
	struct keel_conn_param param = {
		.qpn = a->qp->obj.id, .initiator_depth = 4, .responder_resources = 4,
		.retry_cnt = 7, .rnr_retry = 7,
	};

	if (!leads_to(keel_cm_connect(a->id, &param), b, KEEL_CM_REQUEST) || !open_end(b))
		return;
	param.qpn = b->qp->obj.id;
	if (leads_to(keel_cm_ready_qp(b->id, b->qp) ?: keel_cm_accept(b->id, &param), a,
		     iwarp ? KEEL_CM_ESTABLISHED : KEEL_CM_RESPONSE))
		leads_to(iwarp ? 0 : keel_cm_ready_qp(a->id, a->qp) ?: keel_cm_accept(a->id, NULL),
			 b, KEEL_CM_ESTABLISHED);
}

void connect_ends(struct end *a, struct end *b, const struct keel_endpoint *source,
		  const struct keel_endpoint *address)
{
	struct keel_cm_id *listener = create_id(b);
	struct keel_cm_info bound;

	if (!listener)
		return;
	a->id = create_id(a);
	if (a->id && expect_eq(keel_cm_bind(listener, address), 0) &&
	    expect_eq(keel_cm_listen(listener, 1), 0) &&
	    expect_eq(keel_cm_query(listener, &bound), 0) &&
	    expect_eq(keel_cm_set_option(a->id, KEEL_CM_ACK_TIMEOUT, ACK_TIMEOUT), 0) &&
	    leads_to(keel_cm_resolve_addr(a->id, source, &bound.local, 60000), a,
		     KEEL_CM_ADDR_RESOLVED) &&
	    leads_to(keel_cm_resolve_route(a->id), a, KEEL_CM_ROUTE_RESOLVED) && open_end(a))
		shake_hands(a, b);
	keel_cm_destroy(listener);
}
