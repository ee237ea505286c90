// SPDX-License-Identifier: GPL-2.0
/* The ioctl methods: a tunnel for the write commands, and those that offer more than one. */

#include <linux/uaccess.h>

#include "base/gid.h"
#include "base/netdev.h"
#include "base/protocol.h"
#include "ioctl.h"

/* The oldest headers do not have these. */
enum { METHOD_QUERY_PORT_SPEED = 7 };
enum { PORT_SPEED_PORT_NUM, PORT_SPEED_RESP };

static int uverbs_method_invoke_write(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	const struct uverbs_command *command =
		uverbs_command_find(attr[UVERBS_ATTR_WRITE_CMD].number);
	const struct uverbs_buffers buffers = {
		.in		= attr[UVERBS_ATTR_CORE_IN].buffer,
		.out		= attr[UVERBS_ATTR_CORE_OUT].buffer,
		.provider_in	= attr[UVERBS_PROVIDER_IN].buffer,
		.provider_out	= attr[UVERBS_PROVIDER_OUT].buffer,
	};

	return PTR_ERR_OR_ZERO(command) ?: uverbs_dispatch(request->file, command, &buffers);
}

static int uverbs_method_get_context(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	struct uverbs_file *file = request->file;
	struct keel_udata udata = {};
	int err;

	err = uverbs_describe_core(request, &attr[UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS],
				   &attr[UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT]) ?:
	      uverbs_udata_fetch(&udata, &attr[UVERBS_PROVIDER_IN].buffer,
				 &attr[UVERBS_PROVIDER_OUT].buffer) ?:
	      uverbs_enter(file);
	if (err)
		return err;
	err = uverbs_open_context(file, &udata);
	uverbs_leave(file);
	return err ?: uverbs_udata_deliver(&udata);
}

static int uverbs_method_alloc_async_events(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = &request->attr[UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE];
	struct uverbs_file *file = request->file;
	struct uverbs_fd fd = {};
	int err = uverbs_enter(file);

	if (err)
		return err;
	err = PTR_ERR_OR_ZERO(uverbs_context(file)) ?:
	      uverbs_queue_create(file, UVERBS_ASYNC_EVENTS, &fd);
	uverbs_leave(file);
	if (!err)
		err = put_user(fd.number, &attr->origin->data_s64);
	uverbs_fd_finish(&fd, err);
	return err;
}

static int read_gid(struct uverbs_file *file, u64 index, struct ib_uverbs_gid_entry *entry)
{
	struct keel_gid_info info;
	int err = uverbs_enter(file);

	if (err)
		return err;
	err = keel_gid_query(&file->udev->dev->port, index, file->net, &info);
	uverbs_leave(file);
	if (err)
		return err;
	/* The host could not send from a container's GID, and UCX would take the device for it. */
	if (info.foreign)
		return -ENODATA;

	memcpy(entry->gid, &info.addr, sizeof(entry->gid));
	entry->gid_index = index;
	entry->port_num = KEEL_PORT_NUMBER;
	entry->gid_type = keel_gid_types[info.type].number;
	entry->netdev_ifindex = info.ifindex;
	return 0;
}

static int begin_gid_query(u64 flags)
{
	if (flags)
		return keel_refuse(-EINVAL, "a GID query has no flags, and %#llx were given",
				   flags);
	keel_netdev_settle();
	return 0;
}

static int uverbs_method_query_gid_entry(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	struct ib_uverbs_gid_entry entry;

	return uverbs_check_port(attr[UVERBS_ATTR_QUERY_GID_ENTRY_PORT].number) ?:
	       begin_gid_query(attr[UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS].number) ?:
	       read_gid(request->file, attr[UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX].number,
			&entry) ?:
	       uverbs_attr_deliver(&attr[UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY], &entry,
				   sizeof(entry));
}

static int uverbs_method_query_gid_table(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	const struct uverbs_buffer *table = &attr[UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES].buffer;
	struct uverbs_buffer row = {
		table->address, attr[UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE].number
	};
	int err = begin_gid_query(attr[UVERBS_ATTR_QUERY_GID_TABLE_FLAGS].number);
	u64 count = 0;

	if (!row.length || row.length > table->length || table->length % row.length)
		return keel_refuse(-EINVAL, "a table of %zu bytes cannot hold entries of %zu",
				   table->length, row.length);

	for (u32 i = 0; i < request->file->udev->dev->attr.gid_count && !err; i++) {
		struct ib_uverbs_gid_entry entry;

		err = read_gid(request->file, i, &entry);
		if (err == -ENODATA) {
			err = 0;
		} else if (!err && count == table->length / row.length) {
			err = keel_refuse(-EINVAL, "there are more than %llu GIDs", count);
		} else if (!err) {
			row.address = table->address + count++ * row.length;
			err = uverbs_copy_out(&row, &entry, sizeof(entry));
		}
	}
	return err ?:
	       uverbs_attr_deliver(&attr[UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES], &count,
				   sizeof(count));
}

/* In units of 100 Mbit/s. Unlike the port's width and speed, it can be any rate. */
static int uverbs_method_query_port_speed(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	int err = uverbs_check_port(attr[PORT_SPEED_PORT_NUM].number) ?:
		  uverbs_request_enter(request);
	struct keel_port_status status;
	u64 speed;

	if (err)
		return err;
	keel_port_query(&request->file->udev->dev->port, &status);
	uverbs_request_leave(request);
	speed = DIV_ROUND_UP(status.mbps, 100);
	return uverbs_attr_deliver(&attr[PORT_SPEED_RESP], &speed, sizeof(speed));
}

static const struct uverbs_method methods[] = {
	{
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, uverbs_method_invoke_write,
		.required = BIT(UVERBS_ATTR_WRITE_CMD),
		.kinds = {
			[UVERBS_ATTR_CORE_IN]	= UVERBS_INPUT,
			[UVERBS_ATTR_CORE_OUT]	= UVERBS_OUTPUT,
			[UVERBS_ATTR_WRITE_CMD]	= UVERBS_NUMBER,
			[UVERBS_PROVIDER_IN]	= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]	= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, uverbs_method_get_context,
		.kinds = {
			[UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS]	= UVERBS_OUTPUT,
			[UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT]		= UVERBS_OUTPUT,
			[UVERBS_PROVIDER_IN]				= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]				= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC,
		uverbs_method_alloc_async_events,
		.required = BIT(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE),
		.kinds = { [UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE] = UVERBS_NEW_FD },
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY, uverbs_method_query_gid_entry,
		.required = GENMASK(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, 0),
		.kinds = {
			[UVERBS_ATTR_QUERY_GID_ENTRY_PORT]		= UVERBS_NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX]		= UVERBS_NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS]		= UVERBS_NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY]	= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE, uverbs_method_query_gid_table,
		.required = BIT(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES),
		.kinds = {
			[UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE]	= UVERBS_NUMBER,
			[UVERBS_ATTR_QUERY_GID_TABLE_FLAGS]		= UVERBS_NUMBER,
			[UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES]	= UVERBS_OUTPUT,
			[UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES]	= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_DEVICE, METHOD_QUERY_PORT_SPEED, uverbs_method_query_port_speed,
		.required = GENMASK(PORT_SPEED_RESP, 0),
		.kinds = {
			[PORT_SPEED_PORT_NUM]	= UVERBS_NUMBER,
			[PORT_SPEED_RESP]	= UVERBS_OUTPUT,
		},
	},
	{}
};

const struct uverbs_method *uverbs_method_find(enum rdma_driver_id driver, u16 object, u16 id)
{
	static const struct uverbs_method *const tables[] = {
		methods, uverbs_create_methods, uverbs_mr_methods, uverbs_ru_methods,
		uverbs_job_methods, uverbs_doorbell_methods, uverbs_import_methods,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct uverbs_method *row = tables[i]; row->run; row++) {
			if (row->object == object && row->id == id &&
			    (!row->driver || row->driver == driver))
				return row;
		}
	}
	return NULL;
}
