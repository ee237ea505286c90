// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>

#include "end.h"

struct end end_a, end_b;

union ibv_gid parse_gid(const char *address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, address, gid.raw + 12) && !inet_pton(AF_INET6, address, gid.raw))
		fail("'%s' is not an address", address);
	return gid;
}

void parse_end(struct end *end, const char *spec)
{
	char *rest = strdup(spec);

	end->netns = strsep(&rest, "/");
	end->name = strsep(&rest, "/");
	if (!rest)
		fail("'%s' is not [NETNS]/DEVICE/ADDRESS", spec);
	end->gid = parse_gid(rest);
}

/* Only root can. Another user stays where it is. */
void enter_netns(const struct end *end)
{
	char path[64] = "/proc/1/ns/net";
	int fd;

	if (geteuid())
		return;
	if (*end->netns)
		snprintf(path, sizeof(path), "/run/netns/%s", end->netns);
	fd = open(path, O_RDONLY);
	expect(!setns(fd, CLONE_NEWNET));
	close(fd);
}

/* In the current namespace. Returns NULL, with errno, if the kernel refuses. */
struct ibv_context *open_context(const struct end *end)
{
	for (struct ibv_device **dev = must(ibv_get_device_list(NULL)); *dev; dev++)
		if (!strcmp(ibv_get_device_name(*dev), end->name))
			return ibv_open_device(*dev);
	fail("there is no device %s", end->name);
}

void open_end(struct end *end)
{
	struct ibv_gid_entry entry;
	int err, i = 0;

	enter_netns(end);
	end->ctx = must(open_context(end));
	end->pd = must(ibv_alloc_pd(end->ctx));

	/* The only GID of siw is its MAC. */
	if (end->ctx->device->transport_type == IBV_TRANSPORT_IWARP && !on_keel())
		return;
	do {
		err = ibv_query_gid_ex(end->ctx, 1, i++, &entry, 0);
		if (err && err != ENODATA)
			fail("%s has no GID for the address", end->name);
	} while (err || entry.gid_type == IBV_GID_TYPE_ROCE_V1 ||
		 memcmp(&entry.gid, &end->gid, sizeof(end->gid)));
	end->gid_index = entry.gid_index;
	end->ifindex = entry.ndev_ifindex;
}

bool one_device(void)
{
	return !strcmp(end_a.name, end_b.name);
}

bool over_ipv4(void)
{
	return !end_a.gid.global.subnet_prefix;
}

bool over_iwarp(void)
{
	return end_b.ctx->device->transport_type == IBV_TRANSPORT_IWARP;
}

u64 counter(const struct end *end, const char *name)
{
	if (!strncmp(end->name, "mlx5_", 5) && !strcmp(name, "rcvd_rnr_err"))
		name = "rnr_nak_retry_err";
	else if (!strncmp(end->name, "bnxt_re", 7) && !strcmp(name, "rcvd_rnr_err"))
		name = "rnr_naks_rcvd";

	/* The in-tree core would serve a value up to 10 ms old. */
	if (!on_keel())
		write_file("0", "/sys/class/infiniband/%s/ports/1/hw_counters/lifespan", end->name);
	return atoll(read_file("/sys/class/infiniband/%s/ports/1/hw_counters/%s", end->name, name));
}

bool readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static bool next_event(struct end *end, struct ibv_async_event *event)
{
	while (readable(end->ctx->async_fd)) {
		expect_ok(ibv_get_async_event(end->ctx, event));
		ibv_ack_async_event(event);
		if (event->event_type != IBV_EVENT_GID_CHANGE &&
		    event->event_type != IBV_EVENT_PORT_ACTIVE)
			return true;
	}
	return false;
}

void take_event(struct end *end, enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	for (struct wait wait = NEW_WAIT; !next_event(end, &event);)
		keep_waiting(ibv_event_type_str(type), &wait);
	if (event.event_type != type)
		fail("the event is '%s', expected '%s'", ibv_event_type_str(event.event_type),
		     ibv_event_type_str(type));
	expect(!object || event.element.qp == object);
}

void check_no_event(struct end *end)
{
	struct ibv_async_event event;

	if (next_event(end, &event))
		fail("unexpected event '%s'", ibv_event_type_str(event.event_type));
}
