// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <sys/ioctl.h>

#include "verbs_file.h"

#define MAX_OBJECTS 32

struct verbs_memory *verbs_memory;
int verbs_fd;

static struct {
	size_t count;
	struct object objects[MAX_OBJECTS];
} made[KINDS];

static u64 pinned_before;

static u64 pinned(void)
{
	return number_after(read_file("/proc/self/status"), "VmPin:");
}

void set_up_verbs_file(void)
{
	verbs_memory = lonely_memory(sizeof(*verbs_memory));
	pinned_before = pinned();
}

void open_verbs_file(void)
{
	char path[100];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", end_b.ctx->device->dev_name);
	verbs_fd = open(path, O_RDWR);
	expect(verbs_fd >= 0);
	memset(made, 0, sizeof(made));
}

/* With the descriptors that the input got, which all came later. */
void close_verbs_file(void)
{
	expect_ok(close_range(verbs_fd, ~0U, 0));
	expect_eq(pinned(), pinned_before);
}

struct object *remember(enum kind kind, u32 handle)
{
	struct object *object = &made[kind].objects[made[kind].count];

	made[kind].count += made[kind].count < MAX_OBJECTS - 1;
	*object = (struct object){ handle };
	return object;
}

void forget(enum kind kind, const struct object *object)
{
	struct object *objects = made[kind].objects;

	if (made[kind].count)
		objects[object - objects] = objects[--made[kind].count];
}

struct object *some_object(enum kind kind, void (*create)(void))
{
	size_t back = pick(4), *count = &made[kind].count;

	if (!*count)
		plainly(create);
	return &made[kind].objects[*count ? *count - 1 - back % *count : 0];
}

void add_bytes(struct method *method, u16 id, const void *bytes, size_t size)
{
	u8 *copy = verbs_memory->inputs[method->count % ARRAY_SIZE(verbs_memory->inputs)];

	memset(copy, 0, sizeof(*verbs_memory->inputs));
	memcpy(copy, bytes, size);
	spoil(copy, size);
	add_input(method, id, copy, size);
}

bool send_method(struct method *method)
{
	struct ib_uverbs_ioctl_hdr *call = (void *)verbs_memory->request;
	size_t victim = pick(method->count);

	if (rarely())
		method->attrs[victim] = method->attrs[--method->count];
	*call = (struct ib_uverbs_ioctl_hdr){
		sizeof(*call) + method->count * SIZE(attr), method->object, method->id,
		method->count, .driver_id = over_iwarp() ? RDMA_DRIVER_SIW : RDMA_DRIVER_RXE,
	};
	memcpy(call->attrs, method->attrs, method->count * SIZE(attr));
	spoil(call, call->length);
	return judge(ioctl(verbs_fd, RDMA_VERBS_IOCTL, call) ? errno : 0);
}

u64 new_handle(u16 id)
{
	const struct ib_uverbs_ioctl_hdr *call = (void *)verbs_memory->request;

	for (size_t i = 0; i < call->num_attrs; i++)
		if (call->attrs[i].attr_id == id)
			return call->attrs[i].data;
	return 0;
}

/* Only resizing an SRQ has a request for the provider: where to put the provider's reply. */
static size_t provider_request(u32 command, u64 *request)
{
	*request = (uintptr_t)verbs_memory->provider_reply;
	return command == CMD(MODIFY_SRQ) ? sizeof(*request) : 0;
}

static bool tunnel(u32 command, const void *in, size_t in_size, size_t out_size)
{
	struct method method = { UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE };
	u64 request;

	add_u64(&method, UVERBS_ATTR_WRITE_CMD, command);
	add_bytes(&method, UVERBS_ATTR_CORE_IN, in, in_size);
	add_output(&method, UVERBS_ATTR_CORE_OUT, &verbs_memory->reply, out_size);
	add_output(&method, UVERBS_ATTR_UHW_OUT, verbs_memory->provider_reply, PROVIDER_ROOM);
	if (provider_request(command, &request))
		add_bytes(&method, UVERBS_ATTR_UHW_IN, &request, sizeof(request));
	return send_method(&method);
}

static bool write_command(u32 command, const void *in, size_t in_size, size_t out_size)
{
	struct ib_uverbs_cmd_hdr *header = memset(verbs_memory->request, 0, KIB);
	struct ib_uverbs_ex_cmd_hdr *extended = (void *)(header + 1);
	bool is_extended = command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	u8 *end = mempcpy(extended + is_extended, in, in_size);
	u64 request;
	size_t size;

	end = mempcpy(end, &request, provider_request(command, &request));
	size = size_up_to(end - verbs_memory->request, KIB);
	if (is_extended) {
		*header = (struct ib_uverbs_cmd_hdr){ command, (size - 24) / 8, out_size / 8 };
		extended->provider_out_words = PROVIDER_ROOM / 8;
	} else {
		*header = (struct ib_uverbs_cmd_hdr){
			command, size / 4, (out_size + PROVIDER_ROOM) / 4
		};
	}
	if (out_size)
		extended->response = (uintptr_t)&verbs_memory->reply;
	spoil(header, size);
	if (!judge(raw_write(verbs_fd, header, size)))
		return false;
	if (out_size)
		memcpy(verbs_memory->provider_reply, verbs_memory->reply.bytes + out_size,
		       PROVIDER_ROOM);
	return true;
}

bool send_command(u32 command, const void *in, size_t in_size, size_t out_size)
{
	return (sometimes() ? tunnel : write_command)(command, in, in_size, out_size);
}
