// SPDX-License-Identifier: GPL-2.0
/* Malformed commands, written to the rdma_cm device without librdmacm. */
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>
#include <sys/syscall.h>

#include "lib/end.h"

#define CMD(name)	RDMA_USER_CM_CMD_##name
#define UNMAPPED	8
#define NO_SUCH_ID	0x7ffffff0

static int fd;
static u8 answer[4 * KIB];

static int open_channel(void)
{
	int channel = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);

	expect(channel >= 0);
	return channel;
}

/* Returns 0 or an errno. */
static int send_command(u32 command, const void *body, u16 in, u16 out)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		u8 body[512];
	} message = { { command, in, out } };
	ssize_t len = sizeof(message.header) + in, written;

	memcpy(message.body, body, in);
	written = write(fd, &message, len);
	if (written < 0)
		return errno;
	expect_eq(written, len);
	return 0;
}

#define command(name, type, ...)							\
	send_command(CMD(name), &(struct rdma_ucm_##type){ __VA_ARGS__ },		\
		     sizeof(struct rdma_ucm_##type), sizeof(answer))
#define ANSWER	.response = (uintptr_t)answer

static u32 create_id(void)
{
	expect_ok(command(CREATE_ID, create_id, .uid = 1, ANSWER, .ps = RDMA_PS_TCP));
	return *(u32 *)answer;
}

static struct __kernel_sockaddr_storage address_of(const struct end *end)
{
	struct __kernel_sockaddr_storage storage = { .ss_family = AF_INET };

	memcpy((u8 *)&storage + offsetof(struct sockaddr_in, sin_addr), end->gid.raw + 12, 4);
	return storage;
}

static void expect_still_usable(u32 id)
{
	note("afterwards");
	expect_ok(command(BIND, bind, id, sizeof(struct sockaddr_in), .addr = address_of(&end_a)));
	expect_ok(command(LISTEN, listen, id, 1));
	expect_ok(command(DESTROY_ID, destroy_id, ANSWER, .id = id));
}

#define ROW(name, type) \
	{ CMD(name), sizeof(struct rdma_ucm_##type), offsetof(struct rdma_ucm_##type, id) }

static const struct layout {
	u32 number;
	size_t size, id_offset;
} commands_with_id[] = {
	ROW(DESTROY_ID, destroy_id), ROW(RESOLVE_ROUTE, resolve_route), ROW(CONNECT, connect),
	ROW(LISTEN, listen), ROW(ACCEPT, accept), ROW(REJECT, reject), ROW(DISCONNECT, disconnect),
	ROW(INIT_QP_ATTR, init_qp_attr), ROW(SET_OPTION, set_option), ROW(NOTIFY, notify),
	ROW(LEAVE_MCAST, destroy_id), ROW(QUERY, query), ROW(BIND, bind),
	ROW(RESOLVE_ADDR, resolve_addr), ROW(JOIN_MCAST, join_mcast),
};

static void bad_headers(void)
{
	static const u32 numbers[] = {
		CMD(BIND_IP), CMD(RESOLVE_IP), CMD(QUERY_ROUTE), CMD(JOIN_IP_MCAST),
		CMD(GET_OPTION), CMD(JOIN_MCAST) + 10, 0x80000000, ~0U,
	};
	struct rdma_ucm_cmd_hdr header = { CMD(LISTEN), sizeof(struct rdma_ucm_listen) };
	u8 zeros[512] = {};
	u32 id;

	fd = open_channel();
	id = create_id();
	for (size_t len = 1; len <= sizeof(header); len++)
		expect_errno(write(fd, &header, len) < 0, EINVAL);
	expect_errno(syscall(SYS_write, fd, UNMAPPED, 16) < 0, EFAULT);
	for_each_row(number, numbers) {
		note("command %u", *number);
		expect(send_command(*number, zeros, sizeof(zeros), sizeof(answer)));
	}
	for_each_row(row, commands_with_id) {
		note("command %u without a body", row->number);
		expect_eq(send_command(row->number, zeros, 0, sizeof(answer)), EINVAL);
	}
	expect_still_usable(id);
}

/* Neither an id that does not exist nor that of another channel can be reached. */
static void wrong_ids(void)
{
	int owner = open_channel();
	u32 ids[] = { 0, NO_SUCH_ID, ~0U };

	fd = owner;
	ids[0] = create_id();
	fd = open_channel();
	for_each_row(row, commands_with_id) {
		for_each_row(id, ids) {
			u8 body[512] = {};

			note("command %u, id %#x", row->number, *id);
			memcpy(body + row->id_offset, id, sizeof(*id));
			expect(send_command(row->number, body, row->size, sizeof(answer)));
		}
	}
	note("well-formed commands");
	expect_eq(command(LISTEN, listen, ids[0], 1), EINVAL);
	expect_eq(command(DESTROY_ID, destroy_id, ANSWER, .id = ids[0]), EINVAL);
	expect_eq(command(MIGRATE_ID, migrate_id, ANSWER, .id = ids[0], .fd = fd), EINVAL);
	expect_eq(command(MIGRATE_ID, migrate_id, ANSWER, .id = NO_SUCH_ID, .fd = owner), ENOENT);
	expect_eq(command(MIGRATE_ID, migrate_id, ANSWER, .id = ids[0], .fd = 9999), ENOENT);
	expect_eq(command(MIGRATE_ID, migrate_id, ANSWER, .id = ids[0], .fd = end_a.ctx->cmd_fd),
		  EINVAL);
	fd = owner;
	expect_still_usable(ids[0]);
}

static void wrong_arguments(void)
{
	struct __kernel_sockaddr_storage own = address_of(&end_a), local = { .ss_family = AF_UNIX };
	struct __kernel_sockaddr_storage ipv6 = { .ss_family = AF_INET6 };
	const u16 size = sizeof(struct sockaddr_in);
	u32 id;

	fd = open_channel();
	id = create_id();
	expect_eq(command(CREATE_ID, create_id, ANSWER, .ps = 0x1234), EINVAL);
	expect_eq(command(CREATE_ID, create_id, .response = UNMAPPED, .ps = RDMA_PS_TCP), EFAULT);
	expect_eq(send_command(CMD(CREATE_ID),
			       &(struct rdma_ucm_create_id){ ANSWER, .ps = RDMA_PS_TCP },
			       sizeof(struct rdma_ucm_create_id), 0), ENOSPC);
	expect_eq(command(GET_EVENT, get_event, ANSWER), EAGAIN);

	expect_eq(command(BIND, bind, id, 0, .addr = own), EINVAL);
	expect_eq(command(BIND, bind, id, size - 1, .addr = own), EINVAL);
	expect_eq(command(BIND, bind, id, 0xffff, .addr = own), EINVAL);
	expect_eq(command(BIND, bind, id, size, .addr = ipv6), EINVAL);
	expect_eq(command(BIND, bind, id, size, .addr = local), EINVAL);
	expect_eq(command(BIND, bind, id, size, .reserved = 1, .addr = own), EINVAL);
	expect_eq(command(RESOLVE_ADDR, resolve_addr, id, 100, 0, size, .reserved = 1,
			  .dst_addr = own), EINVAL);
	expect_eq(command(RESOLVE_ADDR, resolve_addr, id, 100, .dst_addr = own), EINVAL);
	expect_eq(command(RESOLVE_ADDR, resolve_addr, id, 100, 0xffff, size, .src_addr = own,
			  .dst_addr = own), EINVAL);

	expect_eq(command(QUERY, query, ANSWER, .id = id, .option = 99), ENOSYS);
	expect_eq(send_command(CMD(QUERY), &(struct rdma_ucm_query){ ANSWER, .id = id },
			       sizeof(struct rdma_ucm_query), 100), ENOSPC);
	expect_eq(command(QUERY, query, .response = UNMAPPED, .id = id), EFAULT);
	expect(command(SET_OPTION, set_option, (uintptr_t)answer, id, 99, 0, 1));
	expect(command(SET_OPTION, set_option, (uintptr_t)answer, id, RDMA_OPTION_ID, 99, 1));
	expect(command(SET_OPTION, set_option, (uintptr_t)answer, id, RDMA_OPTION_ID, 0, ~0U));
	expect_eq(command(SET_OPTION, set_option, UNMAPPED, id, RDMA_OPTION_ID, 0, 1), EFAULT);
	expect_still_usable(id);
}

/* An id that is new, and then one that listens, is asked for what only a connection can do. */
static void wrong_state(void)
{
	struct rdma_ucm_conn_param param = { .qp_num = 77, .valid = 1 };
	u32 id;

	fd = open_channel();
	id = create_id();
	for (int listening = 0; listening < 2; listening++) {
		note("listening %d", listening);
		expect_eq(command(RESOLVE_ROUTE, resolve_route, id, 100), EINVAL);
		expect_eq(command(CONNECT, connect, param, id), EINVAL);
		expect_eq(command(ACCEPT, accept, 1, param, id), EINVAL);
		expect_eq(command(ACCEPT, accept, .id = id), EINVAL);
		expect_eq(command(REJECT, reject, id), EINVAL);
		expect_eq(command(DISCONNECT, disconnect, id), EINVAL);
		expect_eq(command(NOTIFY, notify, id, IBV_EVENT_COMM_EST), EINVAL);
		expect_eq(command(INIT_QP_ATTR, init_qp_attr, ANSWER, id, IBV_QPS_RTS), EINVAL);
		expect_eq(command(INIT_QP_ATTR, init_qp_attr, ANSWER, id, 99), EINVAL);
		if (!listening)
			expect_ok(command(LISTEN, listen, id, 1));
	}
	expect_eq(command(BIND, bind, id, sizeof(struct sockaddr_in), .addr = address_of(&end_a)),
		  EINVAL);
	expect_ok(command(DESTROY_ID, destroy_id, ANSWER, .id = id));
	expect_eq(command(DESTROY_ID, destroy_id, ANSWER, .id = id), ENOENT);
}

/* An event that could not be delivered is not lost, and no reply exceeds its room. */
static void reply_buffers(void)
{
	const u16 old_size = offsetof(struct rdma_ucm_event_resp, reserved);
	struct rdma_ucm_event_resp *event = (void *)answer;
	struct rdma_ucm_get_event get = { ANSWER };
	u32 id;

	fd = open_channel();
	id = create_id();
	expect_ok(command(RESOLVE_ADDR, resolve_addr, id, 20000, 0, sizeof(struct sockaddr_in),
			  .dst_addr = address_of(&end_a)));
	wait_until(readable(fd));
	expect_eq(command(GET_EVENT, get_event, UNMAPPED), EFAULT);
	expect_eq(send_command(CMD(GET_EVENT), &get, sizeof(get), 8), ENOSPC);
	memset(answer, 0xa5, sizeof(answer));
	expect_ok(send_command(CMD(GET_EVENT), &get, sizeof(get), old_size));
	expect_eq(event->id, id);
	expect_eq(event->uid, 1);
	expect_eq(answer[old_size], 0xa5);
	expect_ok(command(DESTROY_ID, destroy_id, ANSWER, .id = id));
	expect_eq(*(u32 *)answer, 1);
}

/* Or a privileged program could be made to write commands to a descriptor that it inherits. */
static void other_credentials(void)
{
	u32 id;

	fd = open_channel();
	id = create_id();
	drop_privilege();
	expect_eq(command(LISTEN, listen, id, 1), EACCES);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(bad_headers, "the in-tree CM reads a body that is not there"),
		CASE(wrong_ids),
		CASE(wrong_arguments),
		CASE(wrong_state),
		CASE(reply_buffers),
		CASE(other_credentials),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
