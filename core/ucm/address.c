// SPDX-License-Identifier: GPL-2.0
/* Commands on an id's addresses and options. */

#include <linux/uaccess.h>

#include "file.h"

#define DEFAULT_BACKLOG		1024
#define MAX_BACKLOG		4096

/* Each try at resolving makes an event, whether or not the last was read. */
#define MAX_UNREAD		8

/* The library asks for GIDs in this form. */
struct sockaddr_gid {
	u16 family;
	__be16 pkey;
	__be32 flow;
	struct in6_addr gid;
	u64 unused[3];
};

/* A subnet administrator's path record, of which Ethernet fills in only some. */
struct path_record {
	__be64 service;
	struct in6_addr dgid;
	struct in6_addr sgid;
	__be32 lids;
	__be32 flow_and_hops;
	u8 traffic_class;
	u8 reversible_and_count;
	__be16 pkey;
	__be16 service_level;
	u8 mtu;
	u8 rate;
	u8 lifetime;
	u8 unused[7];
} __packed;

#define REVERSIBLE	BIT(7)
#define EXACTLY		BIT(7)

static int check_reserved(u32 reserved)
{
	return reserved ? keel_refuse(-EINVAL, "the command sets a reserved field") : 0;
}

static int check_usable(struct ucm_id *id)
{
	if (READ_ONCE(id->is_probe))
		return keel_refuse(-EAFNOSUPPORT, "an id that is bound to AF_IB cannot be used");
	return 0;
}

/*
 * At start-up the library binds an id to the AF_IB wildcard, to learn whether the
 * newer commands exist. That much succeeds, and binds nothing.
 */
int ucm_bind(struct ucm_call *call)
{
	const struct rdma_ucm_bind *in = &call->in.bind;
	const struct sockaddr_gid *probe = (const void *)&in->addr;
	struct keel_endpoint local;

	if (probe->family == AF_IB && in->addr_size == sizeof(*probe) &&
	    ipv6_addr_any(&probe->gid)) {
		WRITE_ONCE(call->id->is_probe, true);
		return 0;
	}
	return check_reserved(in->reserved) ?: check_usable(call->id) ?:
	       ucm_read_address(&in->addr, in->addr_size, &local) ?:
	       keel_cm_bind(call->id->cm, &local);
}

/*
 * The backlog is of requests that have not been read. Listening may wait for iwpmd, which
 * must not happen inside the id's gate, so it works on a reference instead.
 */
int ucm_listen(struct ucm_call *call)
{
	struct ucm_id *id = ucm_id_enter(call->file, call->in.listen.id);
	s32 backlog = call->in.listen.backlog;
	struct keel_cm_id *cm;
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	cm = keel_cm_get(id->cm);
	err = check_usable(id);
	keel_gate_leave(&id->gate);

	if (!err)
		err = keel_cm_listen(cm, backlog > 0 ? min(backlog, MAX_BACKLOG) : DEFAULT_BACKLOG);
	keel_cm_put(cm);
	return err;
}

static int check_unread(struct ucm_id *id)
{
	if (READ_ONCE(id->unread) < MAX_UNREAD)
		return 0;
	return keel_refuse(-ENOBUFS, "id %u has its limit of %d unread events", id->handle,
			   MAX_UNREAD);
}

int ucm_resolve_addr(struct ucm_call *call)
{
	const struct rdma_ucm_resolve_addr *in = &call->in.resolve;
	struct keel_endpoint local, peer;

	return check_reserved(in->reserved) ?: check_usable(call->id) ?: check_unread(call->id) ?:
	       (in->src_size ? ucm_read_address(&in->src_addr, in->src_size, &local) : 0) ?:
	       ucm_read_address(&in->dst_addr, in->dst_size, &peer) ?:
	       keel_cm_resolve_addr(call->id->cm, in->src_size ? &local : NULL, &peer,
				    in->timeout_ms);
}

int ucm_resolve_route(struct ucm_call *call)
{
	if (!call->in.route.timeout_ms)
		return keel_refuse(-EINVAL, "resolving a route needs a time-out");
	return keel_cm_resolve_route(call->id->cm);
}

static u16 write_gid(const struct in6_addr *gid, void *to)
{
	*(struct sockaddr_gid *)to =
		(struct sockaddr_gid){ AF_IB, htons(KEEL_DEFAULT_PKEY), .gid = *gid };
	return sizeof(struct sockaddr_gid);
}

static void write_path(const struct keel_cm_info *info, struct ib_path_rec_data *out)
{
	const struct path_record record = {
		.dgid			= info->dest.dgid,
		.sgid			= info->sgid,
		.flow_and_hops		= htonl(info->dest.flow_label << 8 | info->dest.hop_limit),
		.traffic_class		= info->dest.traffic_class,
		.reversible_and_count	= REVERSIBLE | 1,
		.pkey			= htons(KEEL_DEFAULT_PKEY),
		.service_level		= htons(info->dest.service_level),
		.mtu			= EXACTLY | info->mtu,
		.lifetime		= EXACTLY | (max(info->ack_timeout, 1) - 1),
	};

	static_assert(sizeof(record) == sizeof(out->path_rec));
	out->flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL;
	memcpy(out->path_rec, &record, sizeof(record));
}

int ucm_query(struct ucm_call *call)
{
	struct rdma_ucm_query_addr_resp *out = &call->out.addr;
	u32 what = call->in.query.option;
	struct keel_cm_info info;
	int err = keel_cm_query(call->id->cm, &info);

	if (err)
		return err;
	if (what == RDMA_USER_CM_QUERY_PATH) {
		call->out.paths.count = info.has_path;
		write_path(&info, &call->out.paths.first);
		return 0;
	}
	if (what > RDMA_USER_CM_QUERY_GID)
		return keel_refuse(-ENOSYS, "the query %u is not known", what);
	if (call->room < offsetof(typeof(*out), ibdev_index))
		return keel_refuse(-ENOSPC, "%zu bytes are too few for two addresses", call->room);

	if (what == RDMA_USER_CM_QUERY_GID) {
		out->src_size = write_gid(&info.sgid, &out->src_addr);
		out->dst_size = write_gid(&info.dest.dgid, &out->dst_addr);
	} else {
		if (info.has_local)
			out->src_size = keel_endpoint_write(&info.local, &out->src_addr);
		if (info.has_peer)
			out->dst_size = keel_endpoint_write(&info.peer, &out->dst_addr);
	}
	if (info.has_device) {
		out->node_guid = (__force u64)info.device_guid;
		out->ibdev_index = info.device_index;
		out->port_num = KEEL_PORT_NUMBER;
		out->pkey = KEEL_DEFAULT_PKEY;
	}
	return 0;
}

/* It enters the id itself, as fetching the value may wait for any other process. */
int ucm_set_option(struct ucm_call *call)
{
	static const struct {
		enum keel_cm_option option;
		u8 size;
	} options[] = {
		[RDMA_OPTION_ID_TOS]		= { KEEL_CM_TRAFFIC_CLASS, sizeof(u8) },
		[RDMA_OPTION_ID_REUSEADDR]	= { KEEL_CM_REUSE_ADDRESS, sizeof(int) },
		[RDMA_OPTION_ID_AFONLY]		= { KEEL_CM_ONE_FAMILY, sizeof(int) },
		[RDMA_OPTION_ID_ACK_TIMEOUT]	= { KEEL_CM_ACK_TIMEOUT, sizeof(u8) },
	};
	const struct rdma_ucm_set_option *in = &call->in.option;
	void __user *from = u64_to_user_ptr(in->optval);
	struct ucm_id *id;
	u32 value;
	int err;

	if (in->level != RDMA_OPTION_ID || in->optname >= ARRAY_SIZE(options))
		return keel_refuse(-ENOSYS, "option %u of level %u is not supported",
				   in->optname, in->level);
	if (in->optlen != options[in->optname].size)
		return keel_refuse(-EINVAL, "option %u has %u bytes, not %u", in->optname,
				   options[in->optname].size, in->optlen);
	if (in->optlen == sizeof(u8) ? get_user(value, (u8 __user *)from) :
				       get_user(value, (u32 __user *)from))
		return -EFAULT;

	id = ucm_id_enter(call->file, in->id);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = keel_cm_set_option(id->cm, options[in->optname].option, value);
	keel_gate_leave(&id->gate);
	return err;
}
