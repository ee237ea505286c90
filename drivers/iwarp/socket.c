// SPDX-License-Identifier: GPL-2.0

#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/l3mdev.h>
#include <net/tcp.h>

#include "compat.h"
#include "socket.h"
#include "soft/patience.h"

#define PROBE_SECONDS	5
#define MIN_STALL_LIMIT	(30 * HZ)
#define WATCHDOG_LEAD	(10 * HZ)	/* the watchdog expires first, as it knows the reason */

/*
 * This is not created as a kernel socket, because those hold no reference to their namespace,
 * which could then go while TCP is still closing the connection.
 */
static struct socket *open_bound(const struct keel_stream_ends *ends, u16 port)
{
	struct keel_endpoint local = { ends->local.addr, port, ends->local.scope };
	struct __kernel_sockaddr_storage address = {};
	size_t size = keel_endpoint_write(&local, &address);
	struct socket *sock;
	struct sock *sk;
	int err = __sock_create(ends->net, address.ss_family, SOCK_STREAM, IPPROTO_TCP, &sock, 0);

	if (err)
		return ERR_PTR(err);
	sk = sock->sk;
	sk->sk_uid = ends->uid;
	sk->sk_bound_dev_if = ends->vrf;
	sk->sk_reuse = ends->port_reserved ? SK_FORCE_REUSE : SK_CAN_REUSE;
	ip_sock_set_tos(sk, ends->traffic_class);
	if (address.ss_family == AF_INET6) {
		sk->sk_ipv6only = ends->one_family;
		inet6_sk(sk)->tclass = ends->traffic_class & ~INET_ECN_MASK;
	}

	err = kernel_bind(sock, (struct sockaddr_unsized *)&address, size);
	if (!err)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

static struct socket *unless_failed(struct socket *sock, int err)
{
	if (!err || err == -EINPROGRESS)
		return sock;
	sock_release(sock);
	return ERR_PTR(err);
}

struct socket *iwarp_socket_listen(const struct keel_stream_ends *ends, int backlog)
{
	struct socket *sock = open_bound(ends, ends->local.port);

	return IS_ERR(sock) ? sock : unless_failed(sock, kernel_listen(sock, backlog));
}

static struct socket *connect_from(const struct keel_stream_ends *ends, u16 port)
{
	struct __kernel_sockaddr_storage address = {};
	size_t size = keel_endpoint_write(&ends->peer, &address);
	struct socket *sock = open_bound(ends, port);

	if (IS_ERR(sock))
		return sock;
	return unless_failed(sock, kernel_connect(sock, (struct sockaddr_unsized *)&address, size,
						  O_NONBLOCK));
}

/* Does not wait. The connection manager chooses its ports without knowing TCP's. */
struct socket *iwarp_socket_connect(const struct keel_stream_ends *ends)
{
	struct socket *sock = connect_from(ends, ends->local.port);

	if (ends->any_port && !ends->port_reserved &&
	    (sock == ERR_PTR(-EADDRINUSE) || sock == ERR_PTR(-EADDRNOTAVAIL)))
		return connect_from(ends, 0);
	return sock;
}

/* Of one that has been accepted. False if it has been reset already. */
bool iwarp_socket_ends(struct socket *sock, struct keel_stream_ends *ends)
{
	union keel_sockaddr local, peer;

	/* kernel_accept() has given it the worker's uid, which routing rules would see. */
	WRITE_ONCE(sock->sk->sk_uid, ends->uid);
	ends->vrf = l3mdev_master_ifindex_by_index(ends->net, READ_ONCE(sock->sk->sk_bound_dev_if));
	return kernel_getsockname(sock, &local.any) > 0 &&
	       kernel_getpeername(sock, &peer.any) > 0 &&
	       keel_endpoint_read(&local, &ends->local) && keel_endpoint_read(&peer, &ends->peer);
}

void iwarp_socket_tune(struct socket *sock)
{
	tcp_sock_set_nodelay(sock->sk);
	tcp_sock_set_keepidle(sock->sk, PROBE_SECONDS);
	tcp_sock_set_keepintvl(sock->sk, PROBE_SECONDS);
}

/*
 * The jiffies for which a peer may make no progress. TCP's last try can be a whole time-out
 * later than it means to stop. The peer's setting is taken to be like ours.
 */
unsigned long iwarp_stall_limit(const struct socket *sock)
{
	return max(soft_tcp_patience(sock_net(sock->sk), 1), MIN_STALL_LIMIT);
}

/*
 * By itself TCP waits for ever for a peer that keeps its window shut, and gives up
 * after a few unanswered probes. A user time-out makes both last as long as everything
 * else. It is not set before now, since it would override tcp_syn_retries.
 */
void iwarp_socket_established(struct socket *sock)
{
	tcp_sock_set_user_timeout(sock->sk,
				  jiffies_to_msecs(iwarp_stall_limit(sock) + WATCHDOG_LEAD));
}

/*
 * With the socket's lock. A peer that has restarted, or has given up during an outage,
 * answers a keepalive probe with a reset, which spares us the rest of the wait.
 */
void iwarp_socket_probe(struct socket *sock, bool probing)
{
	if (probing)
		sock->sk->sk_prot->keepalive(sock->sk, true);
	sock_valbool_flag(sock->sk, SOCK_KEEPOPEN, probing);
}

/*
 * With the socket's lock, before sending. TCP has one count for unanswered keepalive
 * probes and for its tries to send data that finds no route, and gives up when that
 * reaches tcp_retries2. Our probes must not use up those tries.
 */
void iwarp_socket_forget_probes(struct socket *sock)
{
	struct inet_connection_sock *icsk = inet_csk(sock->sk);

	if (unlikely(icsk->icsk_probes_out) && tcp_write_queue_empty(sock->sk))
		WRITE_ONCE(icsk->icsk_probes_out, 0);
}

/*
 * With the socket's lock, every few seconds while anything is unacknowledged. TCP counts
 * the user time-out from its first probe of a shut window, and forgets that probe only if
 * the window opens for a whole packet while nothing is in flight. A slow receiver may
 * never open it so far, and a brief pause much later would then end the connection.
 * @acked is the caller's record of how far the peer had got.
 */
void iwarp_socket_note_progress(struct socket *sock, u32 *acked)
{
	struct sock *sk = sock->sk;

	if (*acked == tcp_sk(sk)->snd_una)
		return;
	*acked = tcp_sk(sk)->snd_una;
	inet_csk(sk)->icsk_probes_tstamp = 0;
}

/* With the socket's lock. A FIN counts as one byte. */
u32 iwarp_socket_unacked(const struct socket *sock)
{
	const struct tcp_sock *tp = tcp_sk(sock->sk);

	return tp->write_seq - tp->snd_una;
}

/* What it has not delivered yet is left to TCP, under the limits for any orphan. */
void iwarp_socket_close(struct socket *sock)
{
	tcp_sock_set_user_timeout(sock->sk, 0);
	sock_release(sock);
}
