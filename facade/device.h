/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_DEVICE_H
#define _FACADE_DEVICE_H

#include "event.h"

/**
 * struct facade_device - a Keel device, as consumers see it
 * @ib: what they get. Its struct device counts the references to all this memory.
 * @keel: the device behind it
 * @listener: hears Keel's events of the device and its port
 * @events: those events, on their way to ib.event_handler_list
 * @clients: the ib_clients that have taken the device, by client_id
 * @rename_work: gives consumers the device's new name
 * @ports: ib.port_data, in which the port's number is the index
 * @gids: what rdma_get_gid_attr() hands out, by index
 */
struct facade_device {
	struct ib_device ib;
	struct keel_device *keel;
	struct keel_event_handler listener;
	struct facade_events events;
	struct xarray clients;
	struct work_struct rename_work;
	struct ib_port_data ports[KEEL_PORT_NUMBER + 1];
	struct ib_gid_attr gids[KEEL_MAX_GIDS];
};

static inline struct facade_device *to_facade_device(const struct ib_device *ib)
{
	return container_of(ib, struct facade_device, ib);
}

static inline struct keel_device *keel_device_of(const struct ib_device *ib)
{
	return to_facade_device(ib)->keel;
}

struct facade_device *facade_device_create(struct keel_device *keel);
void facade_device_take_name(struct facade_device *device);

#endif
