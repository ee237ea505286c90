/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_IWARP_LISTENER_H
#define _KEEL_IWARP_LISTENER_H

#include "stream.h"

struct keel_stream *iwarp_listen(const struct keel_stream_ends *ends);
void iwarp_unlisten(struct keel_stream *listener);
void iwarp_listener_got_request(struct iwarp_stream *stream);
void iwarp_listener_forget(struct iwarp_stream *stream);

#endif
