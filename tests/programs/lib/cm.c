// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdarg.h>

#include "cm.h"

static struct sockaddr *gid_to_address(union ibv_gid gid, bool ipv4, u16 port)
{
	struct sockaddr_in6 *in6 = must(calloc(1, sizeof(struct sockaddr_storage)));
	struct sockaddr_in *in = (void *)in6;

	if (ipv4) {
		*in = (struct sockaddr_in){ AF_INET, htons(port) };
		memcpy(&in->sin_addr, gid.raw + 12, sizeof(in->sin_addr));
	} else {
		*in6 = (struct sockaddr_in6){ AF_INET6, htons(port) };
		memcpy(&in6->sin6_addr, gid.raw, sizeof(gid));
	}
	return (void *)in6;
}

struct sockaddr *address(const char *text, u16 port)
{
	return gid_to_address(parse_gid(text), !strchr(text, ':'), port);
}

struct sockaddr *address_of(const struct end *end, u16 port)
{
	return gid_to_address(end->gid, over_ipv4(), port);
}

u16 port_of(struct rdma_cm_id *id)
{
	return ntohs(rdma_get_src_port(id));
}

struct rdma_cm_id *at(struct rdma_cm_id *id)
{
	enter_netns(id->context);
	return id;
}

struct rdma_event_channel *new_channel(const struct end *end)
{
	struct rdma_event_channel *channel;

	enter_netns(end);
	channel = must(rdma_create_event_channel());
	expect_ok(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	return channel;
}

struct rdma_cm_id *new_id(struct end *end, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	expect(!rdma_create_id(new_channel(end), &id, end, space));
	return id;
}

struct rdma_cm_id *new_listener(enum rdma_port_space space, struct sockaddr *addr, int backlog)
{
	struct rdma_cm_id *id = new_id(&end_b, space);

	expect(!rdma_bind_addr(id, addr));
	expect(!rdma_listen(id, backlog));
	return id;
}

void resolve(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to)
{
	expect(!rdma_resolve_addr(at(id), from, to, RESOLVE_MS));
	expect_cm(id, ADDR_RESOLVED);
	expect(!rdma_resolve_route(id, RESOLVE_MS));
	expect_cm(id, ROUTE_RESOLVED);
}

struct rdma_cm_id *new_client(enum rdma_port_space space, struct sockaddr *to)
{
	struct rdma_cm_id *id = new_id(&end_a, space);

	resolve(id, NULL, to);
	return id;
}

int set_flag(struct rdma_cm_id *id, int option, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

int set_byte(struct rdma_cm_id *id, int option, u8 value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 2, 2, 1, 1 }, .qp_type = id->qp_type };

	expect(!rdma_create_qp(at(id), NULL, &attr));
}

struct rdma_conn_param *own_qp(struct rdma_cm_id *id)
{
	struct rdma_conn_param *param = must(calloc(1, sizeof(*param)));
	struct end *end = at(id)->context;
	struct ibv_cq *cq = must(ibv_create_cq(end->ctx, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = id->qp_type,
	};

	param->qp_num = must(ibv_create_qp(end->pd, &attr))->qp_num;
	return param;
}

struct ibv_qp_attr qp_attr_of(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_ok(ibv_query_qp(id->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU, &init));
	return attr;
}

struct link new_link(void)
{
	struct link link = { .listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8) };

	link.client = new_client(RDMA_PS_TCP, address_of(&end_b, port_of(link.listener)));
	return link;
}

void request(struct link *link)
{
	struct event event;

	expect(!rdma_connect(at(link->client), link->client->qp ? NULL : own_qp(link->client)));
	event = expect_cm(link->listener, CONNECT_REQUEST);
	expect(event.cm.listen_id == link->listener);
	link->server = event.cm.id;
}

/* If librdmacm has the client's QP, it confirms at once. On iWARP the provider does. */
static bool needs_confirming(const struct link *link)
{
	return !link->client->qp && !over_iwarp();
}

void reply(struct link *link)
{
	expect(!rdma_accept(at(link->server), link->server->qp ? NULL : own_qp(link->server)));
	take_cm_event(link->client,
		      needs_confirming(link) ? EVENT(CONNECT_RESPONSE) : EVENT(ESTABLISHED), 0);
}

void confirm(struct link *link)
{
	if (needs_confirming(link))
		expect(!rdma_establish(at(link->client)));
	expect(expect_cm(link->server, ESTABLISHED).cm.id == link->server);
}

struct link connected_link(void)
{
	struct link link = new_link();

	request(&link);
	reply(&link);
	confirm(&link);
	return link;
}

void hang_up(struct link *link)
{
	expect(!rdma_disconnect(at(link->client)));
	expect_cm(link->server, DISCONNECTED);
	expect(!rdma_disconnect(link->server));
	expect_cm(link->client, DISCONNECTED);
}

bool poll_cm_event(struct rdma_cm_id *id, struct event *event)
{
	struct rdma_cm_event *got;

	if (!readable(id->channel->fd))
		return false;
	/* librdmacm discards some events by itself. */
	if (rdma_get_cm_event(at(id)->channel, &got)) {
		expect_eq(errno, EAGAIN);
		return false;
	}
	/* Both kinds of parameter begin with the private data. */
	*event = (struct event){ .cm = *got, .len = got->param.conn.private_data_len };
	if (event->len)
		memcpy(event->data, got->param.conn.private_data, event->len);
	expect_ok(rdma_ack_cm_event(got));
	return true;
}

struct event next_cm_event(struct rdma_cm_id *id)
{
	struct event event;

	wait_until(poll_cm_event(id, &event));
	return event;
}

struct event take_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	struct event event;

	for (struct wait wait = NEW_WAIT; !poll_cm_event(id, &event);)
		keep_waiting(rdma_event_str(type), &wait);
	if (event.cm.event != type || event.cm.status != status)
		fail("the event is %s with status %d, expected %s with %d",
		     rdma_event_str(event.cm.event), event.cm.status, rdma_event_str(type), status);
	return event;
}

void check_quiet(struct rdma_cm_id *id)
{
	struct event event;

	if (poll_cm_event(id, &event))
		fail("unexpected %s with status %d", rdma_event_str(event.cm.event),
		     event.cm.status);
}

void ip(const struct end *end, const char *format, ...)
{
	char line[256], *rest = line, *words[24] = { "ip" };
	va_list args;
	pid_t pid;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (size_t i = 1; rest && i < ARRAY_SIZE(words) - 1; i++)
		words[i] = strsep(&rest, " ");

	enter_netns(end);
	pid = fork();
	if (!pid) {
		execvp(words[0], words);
		_exit(127);
	}
	expect_child_ok(pid);
}

const char *netdev_of(const struct end *end)
{
	enter_netns(end);
	return must(if_indextoname(end->ifindex, must(malloc(IF_NAMESIZE))));
}
