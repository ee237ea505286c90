// SPDX-License-Identifier: GPL-2.0
/* Sorts what comes to QP 1 into the connection manager's messages and other MADs. */

#include "cm/mad.h"
#include "roce.h"

#define CLASS_DIRECTED		0x80	/* subnet management has two classes, both for QP 0 alone */
#define STATUS_UNSUPPORTED	0x000c	/* that method, for that attribute */

static keel_mad_handler *mad_handler;

void keel_mad_set_handler(keel_mad_handler *handler)
{
	mad_handler = handler;
}

int keel_mad_send(const struct keel_path *path, u32 qpn, const struct keel_mad *mad)
{
	struct cm_device *device = cm_device_of(path->sgid->port->dev);

	return mad_queue_send_along(gsi_queue(device), path, qpn, (const u8 *)mad);
}

/* Spares the sender of a question its time-outs, as the in-tree stack does. */
static void answer_unsupported(struct cm_device *device, const struct gsi_address *from,
			       const struct keel_mad *question)
{
	struct keel_mad answer;

	if (from->qpn != KEEL_GSI_QPN ||
	    (question->method != KEEL_MAD_GET && question->method != KEEL_MAD_SET))
		return;
	answer = *question;
	answer.method = KEEL_MAD_GET | KEEL_MAD_RESPONSE;
	answer.status = cpu_to_be16(STATUS_UNSUPPORTED);
	mad_queue_send(gsi_queue(device), from, (const u8 *)&answer, NULL, true);
}

/* What nobody takes goes on to roce_receive(), which counts it. */
void roce_sort_mad(struct cm_device *device, const struct gsi_address *from,
		   const u8 bytes[CM_MAD_SIZE])
{
	const struct keel_mad *mad = (const void *)bytes;
	const struct keel_mad_source source = {
		.gid	= from->gid,
		.qpn	= from->qpn,
		.sender	= {
			.dgid		= from->peer,
			.flow_label	= from->flow_label,
			.sgid_index	= from->gid->index,
			.hop_limit	= U8_MAX,
			.traffic_class	= from->traffic_class,
		},
	};

	if (mad->base_version == KEEL_MAD_BASE_VERSION && mad->class != KEEL_MAD_CLASS_CM &&
	    (mad->class & ~CLASS_DIRECTED) != KEEL_MAD_CLASS_SUBNET &&
	    !keel_addr_is_multicast(&from->peer)) {
		if (mad_handler(&source, mad))
			return;
		answer_unsupported(device, from, mad);
	}
	roce_receive(device, from, bytes);
}
