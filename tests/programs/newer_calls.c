// SPDX-License-Identifier: GPL-2.0
/* What libraries newer than the guests' ask of the kernel with no fallback, asked by hand. */
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "../../tools/libkeel/command.h"
#include "lib/raw.h"
#include "lib/raw_id.h"
#include "lib/user.h"

/* The guests' headers do not have these. */
enum { CMD_WRITE_CM_EVENT = 24 };
enum { EVENT_ESTABLISHED = 9, EVENT_USER = 18, EVENT_INTERNAL };
enum { METHOD_QUERY_PORT_SPEED = 7 };
enum { OBJECT_DMAH = 17 };

#define MAX_UNREAD 65536

static int write_event(int channel, u32 id, u32 type, u32 status, u64 argument)
{
	const struct {
		struct rdma_ucm_cmd_hdr header;
		u32 id, reserved, type, status;
		u64 argument;
	} message = { { CMD_WRITE_CM_EVENT, 24 }, id, 0, type, status, argument };

	return raw_write(channel, &message, sizeof(message));
}

static int read_event(int channel, struct rdma_ucm_event_resp *event)
{
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_get_event body;
	} message = {
		{ RDMA_USER_CM_CMD_GET_EVENT, sizeof(message.body), sizeof(*event) },
		{ (uintptr_t)event },
	};

	return raw_write(channel, &message, sizeof(message));
}

static int channel_with_id(u32 *id)
{
	int channel = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_create_id body;
	} message = {
		{ RDMA_USER_CM_CMD_CREATE_ID, sizeof(message.body), sizeof(*id) },
		{ .uid = 77, .response = (uintptr_t)id, .ps = RDMA_PS_TCP },
	};

	expect_ok(raw_write(channel, &message, sizeof(message)));
	return channel;
}

static void written_events(void)
{
	struct rdma_ucm_event_resp event;
	u32 id, channel = channel_with_id(&id);

	for (u32 type = EVENT_USER; type <= EVENT_INTERNAL; type++) {
		const u64 argument = random64();

		expect_ok(write_event(channel, id, type, 5, argument));
		expect(readable(channel));
		expect_ok(read_event(channel, &event));
		expect(event.uid == 77 && event.id == id);
		expect(event.event == type && event.status == 5);
		expect_ok(memcmp(&event.param, &argument, sizeof(argument)));
	}
	expect_eq(write_event(channel, id, EVENT_ESTABLISHED, 0, 0), EINVAL);
	expect_why(EINVAL, "a process cannot write an event of type %d", EVENT_ESTABLISHED);
	expect_eq(write_event(channel, id + 1, EVENT_USER, 0, 0), ENOENT);
	expect_eq(read_event(channel, &event), EAGAIN);
}

static void slow_unread_events(void)
{
	struct rdma_ucm_event_resp event;
	u32 id, channel = channel_with_id(&id);

	for (int i = 0; i < MAX_UNREAD; i++)
		expect_ok(write_event(channel, id, EVENT_USER, i, 0));
	expect_eq(write_event(channel, id, EVENT_USER, 0, 0), ENOBUFS);
	expect_ok(read_event(channel, &event));
	expect_eq(event.status, 0);
	expect_ok(raw_destroy_id(channel, id));
	expect_eq(read_event(channel, &event), EAGAIN);
}

static int query_speed(u32 port, u64 *speed)
{
	struct method method = { UVERBS_OBJECT_DEVICE, METHOD_QUERY_PORT_SPEED };

	add_u32(&method, 0, port);
	add_output(&method, 1, speed, sizeof(*speed));
	return keel__call(end_a.ctx, &method);
}

/* A veth has 10 Gbit/s. */
static void port_speed(void)
{
	u64 speed;

	expect_ok(query_speed(1, &speed));
	expect_eq(speed, 100);
	expect_eq(query_speed(2, &speed), EINVAL);
}

static void lacking(void)
{
	expect_eq(keel__call_on(end_a.ctx, OBJECT_DMAH, 0, 0), EOPNOTSUPP);
	expect_why(EPROTONOSUPPORT, "%s has no DMA handles", end_a.name);
}

static const struct test_case cases[] = {
	CASE(written_events),
	CASE(slow_unread_events),
	CASE(port_speed),
	CASE(lacking),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
