/* SPDX-License-Identifier: GPL-2.0 */
/* iWARP as a transport of the connection manager. */
#ifndef _KEEL_CM_IWARP_IWARP_H
#define _KEEL_CM_IWARP_IWARP_H

#include <keel/stream.h>

#include "cm/id.h"

/* A listener's one TCP port serves every device, so they all have one provider. */
extern const struct keel_stream_ops *iwarp_provider;

/* connection.c */
struct keel_stream_ends iwarp_ends_of(struct keel_cm_id *id);
int iwarp_adopt(struct keel_cm_id *id, struct keel_stream *stream, u32 listener_mapping);

/* listener.c */
int iwarp_listen(struct keel_cm_id *id);
void iwarp_count_lost_request(struct keel_cm_id *listener, struct keel_stream *stream, int err,
			      const char *reason);

#endif
