// SPDX-License-Identifier: GPL-2.0
/* The commands of the rdma_cm device. Ids of one input find each other, within end b's device. */
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "util.h"

#define OWN		"192.0.2.2"
#define MAX_IDS		32
#define RESOLVE_MS	20000
#define CONNECT_REQUEST	4	/* the event; librdmacm's header clashes with the kernel's */
#define RESPONSE	((uintptr_t)&memory->reply)

static struct {
	struct {
		struct rdma_ucm_cmd_hdr header;
		u8 body[KIB];
	} request;
	u32 option;
	union {
		u32 handle;
		struct rdma_ucm_event_resp event;
		u8 bytes[KIB];
	} reply;
} *memory;

static struct id {
	u32 handle;
	int channel;
} ids[MAX_IDS];

static struct side sides[4];	/* iWARP connects only QPs that exist */
static size_t id_count, qps_used;
static int channels[2];
static u32 group;
static u16 port;

static struct id *add_id(u32 handle, int channel)
{
	id_count += id_count < MAX_IDS;
	ids[id_count - 1] = (struct id){ handle, channel };
	return &ids[id_count - 1];
}

static bool send_command(int channel, u32 command, const void *in, size_t in_size)
{
	size_t size = size_up_to(in_size, sizeof(memory->request.body));

	memset(&memory->request, 0, sizeof(memory->request));
	memory->request.header = (struct rdma_ucm_cmd_hdr){ command, size, sizeof(memory->reply) };
	memcpy(memory->request.body, in, in_size);

	/* The fields that matter are at both ends of the long commands. */
	size += sizeof(memory->request.header);
	spoil(&memory->request, size < 64 ? size : 64);
	if (size > 64)
		spoil((u8 *)&memory->request + size - 24, 24);
	return judge(write(channel, &memory->request, size) < 0 ? errno : 0);
}

#define command(channel, name, type, ...)					\
	send_command(channel, RDMA_USER_CM_CMD_##name,				\
		     &(struct rdma_ucm_##type){ __VA_ARGS__ }, sizeof(struct rdma_ucm_##type))

static void get_events(void)
{
	settle();
	for_each_row(channel, channels)
		while (readable(*channel) && command(*channel, GET_EVENT, get_event, RESPONSE))
			if (memory->reply.event.event == CONNECT_REQUEST)
				add_id(memory->reply.event.id, *channel);
}

/* An event that stays unread may meet the end or the migration of its id. */
static void then_get_events(bool accepted)
{
	if (!sometimes() && accepted)
		plainly(get_events);
}

static void create_id(void)
{
	u16 space = one_of(RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_IPOIB);
	int channel = *pick_row(channels);
	u8 qp_type = number(IBV_QPT_RC + pick(3));

	if (command(channel, CREATE_ID, create_id, 1, RESPONSE, space, qp_type))
		add_id(memory->reply.handle, channel);
}

/* Mostly the latest. */
static struct id *some_id(void)
{
	size_t back = one_of(0, 1, 2, 0, 0, 3);

	if (!id_count)
		plainly(create_id);
	return &ids[id_count - 1 - back % id_count];
}

static void destroy_id(void)
{
	struct id *id = some_id();

	if (command(id->channel, DESTROY_ID, destroy_id, RESPONSE, id->handle) && !rarely())
		*id = ids[--id_count];
}

static void migrate_id(void)
{
	struct id *id = some_id();
	int to = *pick_row(channels);

	if (command(to, MIGRATE_ID, migrate_id, RESPONSE, id->handle, id->channel))
		id->channel = to;
}

/* Returns its size. */
static u16 put_address(struct __kernel_sockaddr_storage *to, const char *usual, u16 usual_port)
{
	struct sockaddr_storage from = some_address(usual, usual_port);

	if (rarely())
		from = (struct sockaddr_storage){ AF_IB };
	memcpy(to, &from, sizeof(*to));
	return from.ss_family == AF_INET ? sizeof(struct sockaddr_in) :
	       from.ss_family == AF_INET6 ? sizeof(struct sockaddr_in6) : 48;
}

static void bind_id(void)
{
	struct id *id = some_id();
	struct rdma_ucm_bind in = { id->handle };

	in.addr_size = put_address(&in.addr, OWN, one_of(port, port, 0));
	send_command(id->channel, RDMA_USER_CM_CMD_BIND, &in, sizeof(in));
}

static void listen_id(void)
{
	struct id *id = some_id();

	command(id->channel, LISTEN, listen, id->handle, number(one_of(4, 1, 0)));
}

static void resolve_addr(void)
{
	struct id *id = some_id();
	struct rdma_ucm_resolve_addr in = { id->handle, number(RESOLVE_MS) };

	in.dst_size = put_address(&in.dst_addr, OWN, port);
	if (sometimes())
		in.src_size = put_address(&in.src_addr, OWN, 0);
	then_get_events(send_command(id->channel, RDMA_USER_CM_CMD_RESOLVE_ADDR, &in, sizeof(in)));
}

static void resolve_route(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, RESOLVE_ROUTE, resolve_route, id->handle, RESOLVE_MS));
}

static struct rdma_ucm_conn_param some_param(void)
{
	return (struct rdma_ucm_conn_param){
		number(sides[qps_used++ % ARRAY_SIZE(sides)].qp->qp_num), QKEY,
		.private_data_len = number(one_of(0, 8, 56, 136, 196)),
		.responder_resources = number(1), .initiator_depth = number(1),
		.retry_count = number(7), .rnr_retry_count = number(7), .valid = !rarely(),
	};
}

static void connect_id(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, CONNECT, connect, some_param(), id->handle));
}

static void accept_id(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, ACCEPT, accept, 1, some_param(), id->handle));
}

static void establish(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, ACCEPT, accept, .id = id->handle));
}

static void reject_id(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, REJECT, reject, id->handle, number(one_of(0, 148)),
				number(one_of(0, 28, 35))));
}

static void disconnect(void)
{
	struct id *id = some_id();

	then_get_events(command(id->channel, DISCONNECT, disconnect, id->handle));
}

static void notify(void)
{
	struct id *id = some_id();

	command(id->channel, NOTIFY, notify, id->handle, number(IBV_EVENT_COMM_EST));
}

static void query(void)
{
	struct id *id = some_id();

	if (pick(2))
		command(id->channel, QUERY, query, RESPONSE, id->handle, pick(4));
	else
		command(id->channel, INIT_QP_ATTR, init_qp_attr, RESPONSE, id->handle,
			number(IBV_QPS_INIT + pick(3)));
}

static void set_option(void)
{
	struct id *id = some_id();
	u32 name = pick(5);
	bool is_int = name == RDMA_OPTION_ID_REUSEADDR || name == RDMA_OPTION_ID_AFONLY;

	memory->option = number(one_of(1, 0, 32));
	command(id->channel, SET_OPTION, set_option, (uintptr_t)&memory->option, id->handle,
		RDMA_OPTION_ID, name, is_int ? sizeof(int) : sizeof(u8));
}

static void join(void)
{
	struct id *id = some_id();
	struct rdma_ucm_join_mcast in = { RESPONSE, 1, id->handle, .join_flags = pick(3) };

	in.addr_size = put_address(&in.addr, "239.1.2.3", 0);
	if (send_command(id->channel, RDMA_USER_CM_CMD_JOIN_MCAST, &in, sizeof(in)))
		group = memory->reply.handle;
}

static void leave(void)
{
	command(some_id()->channel, LEAVE_MCAST, destroy_id, RESPONSE, group);
}

static void set_up(void)
{
	memory = lonely_memory(sizeof(*memory));
	for_each_row(side, sides)
		create_side(side, &end_b, side, (struct setup){ .size = PAGE });
}

static void begin(void)
{
	/* TCP keeps a port for a while. */
	port = 2000 + (port + 1) % 20011;
	id_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++)
		channels[i] = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
}

static void end(void)
{
	for_each_row(channel, channels)
		expect_ok(close(*channel));
	for (size_t i = 0; i < qps_used && i < ARRAY_SIZE(sides) && over_iwarp(); i++)
		expect_ok(set_state(&sides[i], IBV_QPS_RESET));
	qps_used = 0;
}

#define SERVE	" bind_id listen_id "
#define DIAL	" resolve_addr resolve_route connect_id "
#define CALL	"create_id" SERVE "create_id" DIAL

const struct target ucm_target = {
	"ucm", 50,
	ACTIONS(ACTION(create_id), ACTION(destroy_id), ACTION(migrate_id), ACTION(bind_id),
		ACTION(listen_id), ACTION(resolve_addr), ACTION(resolve_route), ACTION(connect_id),
		ACTION(accept_id), ACTION(establish), ACTION(reject_id), ACTION(disconnect),
		ACTION(notify), ACTION(query), ACTION(set_option), ACTION(join), ACTION(leave),
		ACTION(get_events)),
	SEEDS(CALL "query accept_id establish:01 query disconnect disconnect:01",
	      CALL "reject_id", "create_id:01" SERVE "create_id:01" DIAL "accept_id",
	      "create_id:01 set_option bind_id join migrate_id:0001 get_events leave destroy_id"),
	set_up, begin, end,
};
