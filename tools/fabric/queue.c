// SPDX-License-Identifier: MIT

#include <sys/mman.h>

#include "endpoint.h"

/* With these an entry of the kernel's ring has 256 bytes, and the ring a power of two of them. */
#define INLINE_MAX	208
#define SEND_DEPTH	511

#define PEER_DEPTH	48

#define BUFFER_BYTES	((RECEIVE_BUFFERS + SEND_BUFFERS) * sizeof(struct buffer))

static int make_buffers(struct queue *queue, const struct job *job)
{
	void *memory = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return -FI_ENOMEM;
	queue->buffers = memory;
	queue->mr = job_pin(job, memory, BUFFER_BYTES, IBV_ACCESS_LOCAL_WRITE);
	if (!queue->mr)
		return refuse(EP_CTRL, errno, "cannot pin %zu KiB: %m; see \"ulimit -l\"",
			      BUFFER_BYTES / 1024);
	for (unsigned int i = 0; i < SEND_BUFFERS; i++)
		queue->free[queue->free_count++] = &queue->buffers[RECEIVE_BUFFERS + i];
	return 0;
}

static int make_qp(struct endpoint *ep)
{
	const struct job *job = &ep->domain->job;
	struct queue *queue = &ep->queue;
	struct keel_qp_init_attr attr = {
		.pd		= job->pd,
		.job_key	= job->key,
		.cap		= { SEND_DEPTH, RECEIVE_BUFFERS, 1, 1, INLINE_MAX },
		.sq_sig_all	= 1,
		.qp_attr_mask	= IBV_QP_ACCESS_FLAGS,
		.qp_attr	= &(struct ibv_qp_attr){
			.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
		},
	};

	queue->cq = ibv_create_cq(job->context, SEND_DEPTH + RECEIVE_BUFFERS, NULL,
				  ep->domain->channel, 0);
	if (!queue->cq)
		return refuse(EP_CTRL, errno, "cannot make a CQ: %m; see \"keelctl why\"");
	attr.send_cq = queue->cq;
	attr.recv_cq = queue->cq;
	queue->qp = job_take_entry(job, &attr);
	if (!queue->qp)
		return -errno;
	ep->address.index = attr.src_id;
	return 0;
}

/* If it fails, the caller still closes the queue. */
int queue_open(struct endpoint *ep)
{
	struct queue *queue = &ep->queue;
	int err;

	queue->room = SEND_DEPTH;
	TAILQ_INIT(&queue->in_flight);
	TAILQ_INIT(&queue->waiting);
	err = make_buffers(queue, &ep->domain->job) ?: make_qp(ep);
	for (unsigned int i = 0; !err && i < RECEIVE_BUFFERS; i++)
		queue_post_receive(queue, i);
	return err;
}

void queue_close(struct endpoint *ep)
{
	struct queue *queue = &ep->queue;

	if (queue->qp)
		keel_destroy_qp(queue->qp);
	if (queue->cq)
		ibv_destroy_cq(queue->cq);
	if (queue->mr)
		keel_dereg_mr(queue->mr);
	if (queue->buffers)
		munmap(queue->buffers, BUFFER_BYTES);
}

/* The ring has room for every buffer, so this cannot fail. */
void queue_post_receive(struct queue *queue, unsigned int index)
{
	struct ibv_sge sge = {
		(uintptr_t)&queue->buffers[index], sizeof(struct buffer), queue->mr->lkey
	};
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	keel_post_recv(queue->qp, &wr, &bad);
}

static struct request *append(struct peer *peer, struct op *op, enum verb verb)
{
	struct request *request = malloc(sizeof(*request));

	if (!request)
		return NULL;
	*request = (struct request){ .peer = peer, .op = op, .verb = verb };
	request->header.version = PROTOCOL_VERSION;
	request->header.from_epoch = htole32(peer->ep->address.epoch);
	request->header.to_epoch = htole32(peer->address.epoch);
	if (op)
		op->holds++;
	if (TAILQ_EMPTY(&peer->backlog))
		TAILQ_INSERT_TAIL(&peer->ep->queue.waiting, peer, turn);
	TAILQ_INSERT_TAIL(&peer->backlog, request, node);
	return request;
}

/*
 * The kernel's flows are to an entry, and not to an epoch. One that went to the peer's predecessor
 * fails its next request, so an empty write goes first, and by itself.
 */
static struct request *add(struct peer *peer, struct op *op, enum verb verb)
{
	if (peer->untried && queue_is_idle(peer) && !append(peer, NULL, VERB_WRITE))
		return NULL;
	return append(peer, op, verb);
}

/* Without this request the peer would wait for ever, so a lack of memory is its end. */
struct request *queue_add(struct peer *peer, struct op *op, enum verb verb)
{
	struct request *request = peer->cause ? NULL : add(peer, op, verb);

	if (request)
		return request;
	peer_blame(peer, CAUSE_NO_MEMORY);
	if (op)
		op->cause = peer->cause;
	return NULL;
}

struct request *queue_add_packet(struct peer *peer, struct op *op, enum packet_type type)
{
	struct request *request = queue_add(peer, op, VERB_SEND);

	if (!request)
		return NULL;
	request->header.type = type;
	request->header.credit = htole32(peer->owed);
	peer->spent -= peer->owed;
	peer->owed = 0;
	return request;
}

/* One answer at a time is enough, since a peer that still waits will ask again. */
void queue_say_gone(struct peer *peer, uint32_t epoch)
{
	struct request *request = TAILQ_EMPTY(&peer->backlog) ? add(peer, NULL, VERB_SEND) : NULL;

	if (!request)
		return;
	request->header.type = PACKET_GONE;
	request->header.from_epoch = htole32(epoch);
}

static bool fits_inline(size_t payload)
{
	return sizeof(struct header) + payload <= INLINE_MAX;
}

static bool needs_buffer(const struct request *request)
{
	if (request->verb == VERB_SEND)
		return !fits_inline(request->length);
	return request->length && !request->lkey;
}

static bool has_room(const struct peer *peer, bool with_buffer)
{
	const struct queue *queue = &peer->ep->queue;

	if (!peer->in_flight)
		return queue->room && (!with_buffer || queue->free_count);
	return !peer->untried && peer->in_flight < PEER_DEPTH && queue->room > SEND_DEPTH / 2 &&
	       (!with_buffer || queue->free_count > SEND_BUFFERS / 2);
}

bool queue_takes_at_once(const struct peer *peer, size_t payload)
{
	return TAILQ_EMPTY(&peer->backlog) && has_room(peer, !fits_inline(payload));
}

static void build_send(struct queue *queue, const struct request *request)
{
	char small[INLINE_MAX], *packet = request->buffer ? (char *)request->buffer : small;
	size_t size = sizeof(request->header) + request->length;

	memcpy(packet, &request->header, sizeof(request->header));
	if (request->length)
		memcpy(packet + sizeof(request->header), request->data, request->length);
	keel_wr_send(queue->qp);
	if (request->buffer)
		keel_wr_set_sge(queue->qp, queue->mr->lkey, (uintptr_t)packet, size);
	else
		keel_wr_set_inline_data(queue->qp, packet, size);
}

static void build_rdma(struct queue *queue, const struct request *request)
{
	struct buffer *buffer = request->buffer;
	struct keel_qp *qp = queue->qp;

	if (request->verb == VERB_READ)
		keel_wr_rdma_read(qp, request->rkey, request->remote_address);
	else if (request->verb == VERB_WRITE)
		keel_wr_rdma_write(qp, request->rkey, request->remote_address);
	else
		keel_wr_rdma_write_imm(qp, request->rkey, request->remote_address,
				       request->header.window);

	if (buffer && request->verb != VERB_READ)
		memcpy(buffer->payload, request->data, request->length);
	if (buffer)
		keel_wr_set_sge(qp, queue->mr->lkey, (uintptr_t)buffer->payload, request->length);
	else if (request->length)
		keel_wr_set_sge(qp, request->lkey, (uintptr_t)request->data, request->length);
}

/* The peer's next request, if there is room for it. It is in flight from then on. */
static struct request *take_next(struct queue *queue, struct peer *peer)
{
	struct request *request = TAILQ_FIRST(&peer->backlog);

	if (!request || !has_room(peer, needs_buffer(request)))
		return NULL;
	if (needs_buffer(request))
		request->buffer = queue->free[--queue->free_count];
	TAILQ_REMOVE(&peer->backlog, request, node);

	/* The peers take turns. */
	TAILQ_REMOVE(&queue->waiting, peer, turn);
	if (!TAILQ_EMPTY(&peer->backlog))
		TAILQ_INSERT_TAIL(&queue->waiting, peer, turn);
	TAILQ_INSERT_TAIL(&queue->in_flight, request, node);
	queue->room--;
	peer->in_flight++;
	return request;
}

/* Posts what there is room for, with one system call. */
void queue_flush(struct endpoint *ep)
{
	struct queue *queue = &ep->queue;
	struct request *request;
	struct peer *peer, *next;
	bool started = false;

	for (peer = TAILQ_FIRST(&queue->waiting); peer && queue->room; peer = next) {
		next = TAILQ_NEXT(peer, turn);
		while ((request = take_next(queue, peer))) {
			if (!started)
				keel_wr_start(queue->qp);
			started = true;
			queue->qp->wr_id = (uintptr_t)request;
			if (request->verb == VERB_SEND)
				build_send(queue, request);
			else
				build_rdma(queue, request);
			keel_wr_set_ru_addr(queue->qp, NULL, peer->address.index);
		}
	}
	if (started && keel_wr_complete(queue->qp))
		endpoint_blame(ep);
}

static void release(struct request *request, enum cause cause)
{
	if (request->pin)
		keel_dereg_mr(request->pin);
	if (request->op)
		op_end(request->op, cause);
	free(request);
}

/* The kernel has finished with a request that was in flight. */
void queue_complete(struct request *request, enum cause cause)
{
	struct queue *queue = &request->peer->ep->queue;

	if (request->buffer && request->verb == VERB_READ && !cause)
		memcpy(request->data, request->buffer->payload, request->length);
	if (request->buffer)
		queue->free[queue->free_count++] = request->buffer;
	TAILQ_REMOVE(&queue->in_flight, request, node);
	queue->room++;
	request->peer->in_flight--;
	release(request, cause);
}

void queue_drop_backlog(struct peer *peer)
{
	struct request *request;

	if (!TAILQ_EMPTY(&peer->backlog))
		TAILQ_REMOVE(&peer->ep->queue.waiting, peer, turn);
	while ((request = TAILQ_FIRST(&peer->backlog))) {
		TAILQ_REMOVE(&peer->backlog, request, node);
		release(request, peer->cause);
	}
}

/*
 * Ends what is in flight without waiting for the CQ, which a device that has gone would never
 * fill. A QP in the error state touches no memory, and nor does one that cannot be put in it.
 */
void queue_stop(struct endpoint *ep)
{
	struct request *request;

	keel_modify_qp(ep->queue.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
		       IBV_QP_STATE);
	while ((request = TAILQ_FIRST(&ep->queue.in_flight)))
		queue_complete(request, ep->cause);
}
