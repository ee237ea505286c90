/* SPDX-License-Identifier: MIT */
/*
 * An endpoint's QP, with the buffers that it sends from and receives into.
 *
 * A request waits in its peer's backlog until queue_flush() finds room for it. Half of the room
 * is kept for peers that have nothing in flight, so those that have stopped receiving do not hold
 * up the others.
 */
#ifndef FABRIC_QUEUE_H
#define FABRIC_QUEUE_H

#include "op.h"

#define RECEIVE_BUFFERS	128
#define SEND_BUFFERS	64

struct buffer {
	struct header header;
	char payload[PAYLOAD_MAX];
};

enum verb { VERB_SEND, VERB_WRITE, VERB_WRITE_WINDOW, VERB_READ };

struct request {
	TAILQ_ENTRY(request) node;
	struct peer *peer;
	struct op *op;			/* which it holds, or NULL */
	enum verb verb;
	struct header header;		/* of a send; a window's write has its number here */
	void *data;
	uint32_t length;
	uint32_t lkey;			/* 0 if the data, at most PAYLOAD_MAX, is to be copied */
	uint32_t rkey;
	uint64_t remote_address;
	struct keel_mr *pin;		/* made for this request alone */
	struct buffer *buffer;
};

struct queue {
	struct ibv_cq *cq;
	struct keel_qp *qp;
	struct keel_mr *mr;
	struct buffer *buffers;		/* those for receives come first */
	struct buffer *free[SEND_BUFFERS];
	unsigned int free_count;
	unsigned int room;		/* in the send queue */
	struct requests in_flight;
	struct peers waiting;		/* those with a backlog */
};

/* The wr_id of a receive is its buffer's index, and that of a request its address. */
static inline struct request *request_of(const struct ibv_wc *wc)
{
	return wc->wr_id < RECEIVE_BUFFERS ? NULL : (struct request *)(uintptr_t)wc->wr_id;
}

static inline bool queue_is_idle(const struct peer *peer)
{
	return !peer->in_flight && TAILQ_EMPTY(&peer->backlog);
}

int queue_open(struct endpoint *ep);
void queue_close(struct endpoint *ep);
void queue_post_receive(struct queue *queue, unsigned int index);

/* These put a request in the backlog, for the caller to fill in. NULL if the peer has failed. */
struct request *queue_add(struct peer *peer, struct op *op, enum verb verb);
struct request *queue_add_packet(struct peer *peer, struct op *op, enum packet_type type);

void queue_say_gone(struct peer *peer, uint32_t epoch);
bool queue_takes_at_once(const struct peer *peer, size_t payload);
void queue_flush(struct endpoint *ep);
void queue_complete(struct request *request, enum cause cause);
void queue_drop_backlog(struct peer *peer);
void queue_stop(struct endpoint *ep);

#endif
