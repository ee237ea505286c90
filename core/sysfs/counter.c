// SPDX-License-Identifier: GPL-2.0
/* The directories ports/1/counters and ports/1/hw_counters. */

#include <linux/slab.h>

#include "base/counter.h"
#include "view.h"

#define MAX_LIFESPAN_MS 10000

struct counter_files {
	struct port_file port[KEEL_PORT_COUNTERS];
	struct attribute *port_list[KEEL_PORT_COUNTERS + 1];
	struct port_file hw[KEEL_ALL_COUNTERS + 1];		/* and lifespan */
	struct attribute *hw_list[KEEL_ALL_COUNTERS + 2];

	struct mutex lock;		/* the rest */
	unsigned int lifespan_ms;	/* for how long one reading answers for hw_counters */
	ktime_t stale_at;
	u64 values[KEEL_ALL_COUNTERS];
};

static const char *const port_counter_names[KEEL_PORT_COUNTERS] = {
	[KEEL_PORT_XMIT_OCTETS]			= "port_xmit_data",
	[KEEL_PORT_RCV_OCTETS]			= "port_rcv_data",
	[KEEL_PORT_XMIT_PACKETS]		= "port_xmit_packets",
	[KEEL_PORT_RCV_PACKETS]			= "port_rcv_packets",
	[KEEL_PORT_UNICAST_XMIT_PACKETS]	= "unicast_xmit_packets",
	[KEEL_PORT_UNICAST_RCV_PACKETS]		= "unicast_rcv_packets",
	[KEEL_PORT_MULTICAST_XMIT_PACKETS]	= "multicast_xmit_packets",
	[KEEL_PORT_MULTICAST_RCV_PACKETS]	= "multicast_rcv_packets",
	[KEEL_PORT_RCV_ERRORS]			= "port_rcv_errors",
	[KEEL_PORT_XMIT_DISCARDS]		= "port_xmit_discards",
	[KEEL_PORT_RCV_CONSTRAINT_ERRORS]	= "port_rcv_constraint_errors",
	[KEEL_PORT_RCV_DISCARDS]		= "port_rcv_discards",
	[KEEL_PORT_LINK_DOWNED]			= "link_downed",
	[KEEL_PORT_XMIT_CONSTRAINT_ERRORS]	= "port_xmit_constraint_errors",
	[KEEL_PORT_XMIT_WAIT]			= "port_xmit_wait",
	[KEEL_PORT_SYMBOL_ERRORS]		= "symbol_error",
	[KEEL_PORT_LINK_ERROR_RECOVERIES]	= "link_error_recovery",
	[KEEL_PORT_LINK_INTEGRITY_ERRORS]	= "local_link_integrity_errors",
	[KEEL_PORT_REMOTE_PHYSICAL_ERRORS]	= "port_rcv_remote_physical_errors",
	[KEEL_PORT_SWITCH_RELAY_ERRORS]		= "port_rcv_switch_relay_errors",
	[KEEL_PORT_BUFFER_OVERRUNS]		= "excessive_buffer_overrun_errors",
	[KEEL_PORT_VL15_DROPPED]		= "VL15_dropped",
};

static ssize_t port_counter_show(const struct view *view, const struct port_file *file, char *buf)
{
	u64 value = keel_port_counter_read(view->dev, file->index);

	/* InfiniBand counts data in words of four octets, and exporters multiply by that. */
	if (file->index == KEEL_PORT_XMIT_OCTETS || file->index == KEEL_PORT_RCV_OCTETS)
		value /= 4;
	return sysfs_emit(buf, "%llu\n", value);
}

static ssize_t hw_counter_show(const struct view *view, const struct port_file *file, char *buf)
{
	struct counter_files *files = view->counters;
	ktime_t now;

	guard(mutex)(&files->lock);
	now = ktime_get_boottime();
	if (!ktime_before(now, files->stale_at)) {
		keel_counters_read(view->dev, files->values);
		files->stale_at = ktime_add_ms(now, files->lifespan_ms);
	}
	return sysfs_emit(buf, "%llu\n", files->values[file->index]);
}

static ssize_t hw_lifespan_show(const struct view *view, const struct port_file *file, char *buf)
{
	guard(mutex)(&view->counters->lock);
	return sysfs_emit(buf, "%u\n", view->counters->lifespan_ms);
}

static int hw_lifespan_store(const struct view *view, const char *buf)
{
	struct counter_files *files = view->counters;
	unsigned int ms;

	if (kstrtouint(buf, 10, &ms) || ms > MAX_LIFESPAN_MS)
		return keel_refuse(-EINVAL, "a lifespan is a number of milliseconds, at most %d",
				   MAX_LIFESPAN_MS);
	guard(mutex)(&files->lock);
	files->lifespan_ms = ms;
	files->stale_at = 0;
	return 0;
}

struct counter_files *counter_files_create(const struct keel_device *dev)
{
	struct counter_files *files = kvzalloc(sizeof(*files), GFP_KERNEL);
	unsigned int count = 0;

	if (!files)
		return NULL;
	mutex_init(&files->lock);
	for (unsigned int i = 0; i < KEEL_PORT_COUNTERS; i++) {
		if (!keel_port_counter_exists(dev, i))
			continue;
		files->port_list[count++] = port_file_init(&files->port[i], port_counter_names[i],
							   i, port_counter_show);
	}

	count = keel_counter_count(dev);
	for (unsigned int i = 0; i < count; i++)
		files->hw_list[i] = port_file_init(&files->hw[i], keel_counter_name(dev, i), i,
						   hw_counter_show);
	files->hw_list[count] = port_file_init(&files->hw[count], "lifespan", 0, hw_lifespan_show);
	files->hw[count].attr.mode = 0644;
	files->hw[count].store = hw_lifespan_store;
	return files;
}

/* After the last view of the device has been removed. */
void counter_files_destroy(struct counter_files *files)
{
	mutex_destroy(&files->lock);
	kvfree(files);
}

int view_add_counters(struct view *view)
{
	const struct attribute_group port = { "counters", .attrs = view->counters->port_list };
	const struct attribute_group hw = { "hw_counters", .attrs = view->counters->hw_list };

	return sysfs_create_group(view->port, &port) ?: sysfs_create_group(view->port, &hw);
}
