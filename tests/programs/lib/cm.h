/* SPDX-License-Identifier: GPL-2.0 */
/* rdma_cm ids at the two ends. The context of an id is its end. */
#ifndef TESTS_CM_H
#define TESTS_CM_H

#include <rdma/rdma_cma.h>

#include "end.h"

#define EVENT(name)		RDMA_CM_EVENT_##name
#define RESOLVE_MS		20000

/* Reasons in a REJ, which are the status of a REJECTED event. */
#define REJECT_TIMEOUT		4
#define REJECT_NO_LISTENER	8
#define REJECT_CONSUMER		28

/* A copy of an event that has been acknowledged. */
struct event {
	struct rdma_cm_event cm;
	u8 data[256];
	size_t len;
};

struct link {
	struct rdma_cm_id *listener, *client, *server;
};

/* These are allocated. The port is in host order. */
struct sockaddr *address(const char *text, u16 port);
struct sockaddr *address_of(const struct end *end, u16 port);
u16 port_of(struct rdma_cm_id *id);

/* Enters the namespace of the id, and returns it. */
struct rdma_cm_id *at(struct rdma_cm_id *id);

/* Each has a channel of its own, which does not block. */
struct rdma_event_channel *new_channel(const struct end *end);
struct rdma_cm_id *new_id(struct end *end, enum rdma_port_space space);
struct rdma_cm_id *new_listener(enum rdma_port_space space, struct sockaddr *addr, int backlog);
struct rdma_cm_id *new_client(enum rdma_port_space space, struct sockaddr *to);
void resolve(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to);
int set_flag(struct rdma_cm_id *id, int option, int value);
int set_byte(struct rdma_cm_id *id, int option, u8 value);

/* A QP that librdmacm moves through its states, and the parameters for one that it leaves alone. */
void add_qp(struct rdma_cm_id *id);
struct rdma_conn_param *own_qp(struct rdma_cm_id *id);
struct ibv_qp_attr qp_attr_of(struct rdma_cm_id *id);

/* The steps of a connection from a to b, each up to the event that it causes at the other end. */
struct link new_link(void);
void request(struct link *link);
void reply(struct link *link);
void confirm(struct link *link);
struct link connected_link(void);
void hang_up(struct link *link);

bool poll_cm_event(struct rdma_cm_id *id, struct event *event);
struct event next_cm_event(struct rdma_cm_id *id);
struct event take_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status);
void check_quiet(struct rdma_cm_id *id);

/* They look at the whole channel of the id. */
#define expect_cm(id, type)			marked(take_cm_event(id, EVENT(type), 0))
#define expect_cm_status(id, type, status)	marked(take_cm_event(id, EVENT(type), status))
#define expect_quiet(id)			marked(check_quiet(id))

/* Runs a line of ip(8) at an end. */
__printf(2, 3) void ip(const struct end *end, const char *format, ...);
const char *netdev_of(const struct end *end);

#endif
