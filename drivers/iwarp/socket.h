/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP sockets behind a stream's ends. */
#ifndef _KEEL_IWARP_SOCKET_H
#define _KEEL_IWARP_SOCKET_H

#include <net/sock.h>
#include <keel/stream.h>

struct socket *iwarp_socket_listen(const struct keel_stream_ends *ends, int backlog);
struct socket *iwarp_socket_connect(const struct keel_stream_ends *ends);
bool iwarp_socket_ends(struct socket *sock, struct keel_stream_ends *ends);
void iwarp_socket_tune(struct socket *sock);
unsigned long iwarp_stall_limit(const struct socket *sock);
void iwarp_socket_established(struct socket *sock);
void iwarp_socket_probe(struct socket *sock, bool probing);
void iwarp_socket_forget_probes(struct socket *sock);
void iwarp_socket_note_progress(struct socket *sock, u32 *acked);
u32 iwarp_socket_unacked(const struct socket *sock);
void iwarp_socket_close(struct socket *sock);

/* Also true once TCP has been reset, or has given up. */
static inline bool iwarp_socket_peer_has_closed(const struct socket *sock)
{
	return sock->sk->sk_shutdown & RCV_SHUTDOWN;
}

#endif
