// SPDX-License-Identifier: GPL-2.0
/* The ioctl methods, which are mostly those of jobs. */
#include <keel/job.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "verbs_file.h"

#define JOB_METHOD(name)	{ KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_##name }
#define QP_ATTR(name)		UVERBS_ATTR_CREATE_QP_##name

static void add_reply(struct method *m, u16 id, size_t size)
{
	add_output(m, id, &verbs_memory->reply, number(size));
}

static struct object *add_handle(struct method *m, u16 id, enum kind kind, void (*create)(void))
{
	struct object *object = some_object(kind, create);

	add_object(m, id, object->handle);
	return object;
}

/* Every method that makes an object has its handle as attribute 0. */
static void create(struct method *m, enum kind kind)
{
	add_object(m, 0, 0);
	add_output(m, UVERBS_ATTR_UHW_OUT, verbs_memory->provider_reply, PROVIDER_ROOM);
	if (send_method(m))
		remember(kind, new_handle(0))->type = KEEL_UVERBS_QPT_RU;
}

static void open_context_again(void)
{
	struct method m = { UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT };

	add_reply(&m, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, sizeof(u32));
	add_reply(&m, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, sizeof(u64));
	add_reply(&m, UVERBS_ATTR_UHW_OUT, PROVIDER_ROOM);
	send_method(&m);
}

static void alloc_events(void)
{
	struct method m = { UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC };

	add_object(&m, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, 0);
	send_method(&m);
}

static void begin(void)
{
	open_verbs_file();
	open_context_again();
	alloc_events();
}

/* The next steps find no context, unless they ask for one. */
static void reopen(void)
{
	close_verbs_file();
	open_verbs_file();
	if (!sometimes())
		(pick(2) ? get_context : open_context_again)();
}

static void query_gid(void)
{
	struct method m = { UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY };

	add_u64(&m, UVERBS_ATTR_QUERY_GID_ENTRY_PORT, number(1));
	add_u64(&m, UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX, number(pick(8)));
	add_u32(&m, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, number(0));
	add_reply(&m, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, SIZE(gid_entry));
	send_method(&m);
}

static void query_gids(void)
{
	struct method m = { UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE };

	add_u64(&m, UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE, number(SIZE(gid_entry)));
	add_u32(&m, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, number(0));
	add_reply(&m, UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, (8 - pick(8)) * SIZE(gid_entry));
	add_reply(&m, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, sizeof(u64));
	send_method(&m);
}

static void query_semantics(void)
{
	struct method m = { UVERBS_OBJECT_DEVICE, KEEL_METHOD_DEVICE_QUERY_QP_SEMANTICS };

	add_u64(&m, KEEL_SEMANTICS_ATTR_QP_TYPE, number(KEEL_UVERBS_QPT_RU));
	add_reply(&m, KEEL_SEMANTICS_ATTR_RESP, sizeof(struct keel_uverbs_qp_semantics));
	send_method(&m);
}

static void alloc_job(void)
{
	struct method m = JOB_METHOD(ALLOC);
	u8 gid_index = number(end_b.gid_index);

	add_u32(&m, KEEL_JOB_ATTR_ID, number(1 + pick(4)));
	add_u32(&m, KEEL_JOB_ATTR_MAX_ADDR_ENTRIES, number(8));
	add_u32(&m, KEEL_JOB_ATTR_PORT_NUM, number(1));
	add_input(&m, KEEL_JOB_ATTR_SGID_INDEX, &gid_index, sizeof(gid_index));
	if (sometimes())
		add_bytes(&m, KEEL_JOB_ATTR_SECRET, "0123456789abcdef", KEEL_JOB_SECRET_SIZE);
	create(&m, JOB);
}

static void query_job(void)
{
	struct method m = JOB_METHOD(QUERY);

	add_handle(&m, KEEL_JOB_ATTR_HANDLE, JOB, alloc_job);
	for (int id = KEEL_JOB_ATTR_ID; id <= KEEL_JOB_ATTR_SGID_INDEX; id++)
		add_reply(&m, id, sizeof(u32));
	send_method(&m);
}

static void end_job(void)
{
	struct method m = {
		KEEL_UVERBS_OBJECT_JOB, one_of(KEEL_METHOD_JOB_DEALLOC, KEEL_METHOD_JOB_REVOKE)
	};
	struct object *job = add_handle(&m, KEEL_JOB_ATTR_HANDLE, JOB, alloc_job);

	if (send_method(&m) && m.id == KEEL_METHOD_JOB_DEALLOC)
		forget(JOB, job);
}

static void add_index(struct method *m)
{
	add_handle(m, KEEL_JOB_ATTR_HANDLE, JOB, alloc_job);
	add_u32(m, KEEL_JOB_ATTR_INDEX, number(one_of(0, 1, 7)));
}

static void insert_address(void)
{
	struct method one = JOB_METHOD(ADDR_INSERT), many = JOB_METHOD(ADDR_INSERT_MANY);
	struct keel_uverbs_ah_attr_ex peers[3];
	size_t count = 1 + pick(ARRAY_SIZE(peers));
	struct method *m = count > 1 ? &many : &one;

	add_index(m);
	for (size_t i = 0; i < count; i++)
		peers[i] = (struct keel_uverbs_ah_attr_ex){ some_path(), number(1) };
	add_bytes(m, KEEL_JOB_ATTR_AH_ATTR_EX, peers, count * sizeof(*peers));
	if (m == &many)
		add_reply(m, KEEL_JOB_ATTR_INSERTED, sizeof(u32));
	send_method(m);
}

static void remove_address(void)
{
	struct method m = JOB_METHOD(ADDR_REMOVE);

	add_index(&m);
	send_method(&m);
}

static void query_address(void)
{
	struct method m = JOB_METHOD(ADDR_QUERY);

	add_index(&m);
	add_reply(&m, KEEL_JOB_ATTR_AH_ATTR_EX, sizeof(struct keel_uverbs_ah_attr_ex));
	send_method(&m);
}

static void export_job(void)
{
	struct method m = JOB_METHOD(EXPORT);

	add_handle(&m, KEEL_JOB_ATTR_HANDLE, JOB, alloc_job);
	add_object(&m, KEEL_JOB_ATTR_FD, 0);
	add_u32(&m, KEEL_JOB_ATTR_EXPORT_FLAGS, number(pick(4)));
	if (send_method(&m))
		remember(JOB_FD, new_handle(KEEL_JOB_ATTR_FD));
}

static void import_job(void)
{
	struct method m = JOB_METHOD(IMPORT);

	add_handle(&m, KEEL_JOB_ATTR_FD, JOB_FD, export_job);
	add_u32(&m, KEEL_JOB_ATTR_IMPORT_FLAGS, number(pick(2)));
	add_object(&m, KEEL_JOB_ATTR_HANDLE, 0);
	if (send_method(&m))
		remember(JOB, new_handle(KEEL_JOB_ATTR_HANDLE));
}

static void create_key(void)
{
	struct method m = { KEEL_UVERBS_OBJECT_JKEY, KEEL_METHOD_JKEY_CREATE };

	add_handle(&m, KEEL_JKEY_ATTR_JOB_HANDLE, JOB, alloc_job);
	add_handle(&m, KEEL_JKEY_ATTR_PD_HANDLE, PD, alloc_pd);
	add_reply(&m, KEEL_JKEY_ATTR_JKEY, sizeof(u32));
	create(&m, JKEY);
}

static void destroy_key(void)
{
	struct method m = { KEEL_UVERBS_OBJECT_JKEY, KEEL_METHOD_JKEY_DESTROY };
	struct object *key = add_handle(&m, KEEL_JKEY_ATTR_HANDLE, JKEY, create_key);

	if (send_method(&m))
		forget(JKEY, key);
}

static void register_region(void)
{
	struct method m = { UVERBS_OBJECT_MR, KEEL_METHOD_MR_REG };

	add_handle(&m, KEEL_MR_ATTR_PD_HANDLE, PD, alloc_pd);
	add_handle(&m, KEEL_MR_ATTR_JKEY_HANDLE, JKEY, create_key);
	add_u64(&m, KEEL_MR_ATTR_IOVA, number(0));
	add_u64(&m, KEEL_MR_ATTR_ADDR, number((uintptr_t)verbs_memory->region));
	add_u64(&m, KEEL_MR_ATTR_LENGTH, number(PAGE));
	add_u32(&m, KEEL_MR_ATTR_ACCESS_FLAGS, number(IBV_ACCESS_LOCAL_WRITE ^ pick(32)));
	add_reply(&m, KEEL_MR_ATTR_RESP_LKEY, sizeof(u32));
	add_reply(&m, KEEL_MR_ATTR_RESP_RKEY64, sizeof(u64));
	if (sometimes())
		add_u32(&m, one_of(KEEL_MR_ATTR_FLAGS, KEEL_MR_ATTR_DERIVE_CNT,
				   KEEL_MR_ATTR_REQ_RKEY64), pick(2));
	create(&m, MR);
}

static void create_ru_qp(void)
{
	struct method m = { UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE };
	struct ib_uverbs_qp_cap cap = { number(4), number(4), number(1), number(1), number(0) };
	struct keel_uverbs_qp_semantics semantics = { pick(256), pick(2), pick(2), .max_pdu = 256 };
	struct ib_uverbs_ex_modify_qp first = { {
		.attr_mask = number(IBV_QP_ACCESS_FLAGS | one_of(0, IBV_QP_STATE, IBV_QP_PATH_MTU)),
		.qp_state = IBV_QPS_RTS - pick(4), .path_mtu = pick(7), .port_num = 1,
	} };

	add_handle(&m, QP_ATTR(PD_HANDLE), PD, alloc_pd);
	add_handle(&m, QP_ATTR(SEND_CQ_HANDLE), CQ, create_cq);
	add_handle(&m, QP_ATTR(RECV_CQ_HANDLE), CQ, create_cq);
	add_handle(&m, KEEL_QP_ATTR_JOB_KEY, JKEY, create_key);
	add_u64(&m, QP_ATTR(TYPE), number(KEEL_UVERBS_QPT_RU));
	add_u32(&m, QP_ATTR(FLAGS), number(0));
	add_bytes(&m, QP_ATTR(CAP), &cap, sizeof(cap));
	if (pick(2))
		add_u32(&m, QP_ATTR(SOURCE_QPN), number(pick(3)));
	if (sometimes())
		add_bytes(&m, KEEL_QP_ATTR_SEMANTICS, &semantics, sizeof(semantics));
	if (sometimes())
		add_bytes(&m, KEEL_QP_ATTR_ATTR, &first, sizeof(first));
	add_reply(&m, QP_ATTR(RESP_CAP), sizeof(cap));
	add_reply(&m, QP_ATTR(RESP_QP_NUM), sizeof(u32));
	create(&m, QP);
}

static void any_method(void)
{
	struct method m = { pick(KEEL_UVERBS_OBJECT_JOB_FD + 2), pick(6) };

	add_object(&m, pick(3), pick(4));
	send_method(&m);
}

const struct target methods_target = {
	"methods", 100,
	ACTIONS(ACTION(reopen), ACTION(open_context_again), ACTION(alloc_events), ACTION(query_gid),
		ACTION(query_gids), ACTION(query_semantics), ACTION(alloc_job), ACTION(query_job),
		ACTION(end_job), ACTION(insert_address), ACTION(remove_address),
		ACTION(query_address), ACTION(export_job), ACTION(import_job), ACTION(create_key),
		ACTION(destroy_key), ACTION(register_region), ACTION(create_ru_qp),
		ACTION(any_method), ACTION(alloc_pd), ACTION(modify_qp), ACTION(ask_qp),
		ACTION(doorbell), ACTION(map_ring), ACTION(destroy)),
	SEEDS("create_ru_qp map_ring ask_qp doorbell modify_qp destroy destroy_key end_job",
	      "insert_address query_address remove_address insert_address:02 query_job",
	      "import_job register_region create_ru_qp end_job:01 create_key",
	      "query_gid query_gids query_semantics any_method:0403 any_method:0601"),
	set_up_verbs_file, begin, close_verbs_file,
};
