// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "raw.h"
#include "raw_id.h"

static u32 answer;

#define ANSWER	.response = (uintptr_t)&answer
#define command(channel, name, type, ...)						\
	send_command(channel, RDMA_USER_CM_CMD_##name,					\
		     &(struct rdma_ucm_##type){ __VA_ARGS__ }, sizeof(struct rdma_ucm_##type))

static int send_command(int channel, u32 number, const void *body, size_t size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		u8 body[32];
	} message = { { number, size, sizeof(answer) } };

	memcpy(message.body, body, size);
	return raw_write(channel, &message, sizeof(message.header) + size);
}

int raw_create_id(int channel)
{
	return command(channel, CREATE_ID, create_id, .uid = 1, ANSWER, .ps = RDMA_PS_TCP);
}

int raw_destroy_id(int channel, u32 id)
{
	return command(channel, DESTROY_ID, destroy_id, ANSWER, .id = id);
}

int raw_disconnect_id(int channel, u32 id)
{
	return command(channel, DISCONNECT, disconnect, .id = id);
}

int raw_migrate_id(int channel, u32 id, int from)
{
	return command(channel, MIGRATE_ID, migrate_id, ANSWER, .id = id, .fd = from);
}
