/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP sockets behind a stream's ends. */
#ifndef _KEEL_IWARP_SOCKET_H
#define _KEEL_IWARP_SOCKET_H

#include <keel/stream.h>

struct socket *iwarp_socket_listen(const struct keel_stream_ends *ends, int backlog);
struct socket *iwarp_socket_connect(const struct keel_stream_ends *ends);
bool iwarp_socket_ends(struct socket *sock, struct keel_stream_ends *ends);
void iwarp_socket_tune(struct socket *sock);
void iwarp_socket_await(struct socket *sock, bool awaiting);

#endif
