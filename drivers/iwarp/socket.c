// SPDX-License-Identifier: GPL-2.0

#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/l3mdev.h>
#include <net/tcp.h>

#include "compat.h"
#include "socket.h"

#define SILENCE_MS	30000	/* after which unacknowledged data or probes end the connection */
#define PROBE_SECONDS	5

/* Not a kernel socket: one of those would not keep its namespace while TCP finishes. */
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

	/* Accepting has made it the worker's. */
	WRITE_ONCE(sock->sk->sk_uid, ends->uid);
	ends->vrf = l3mdev_master_ifindex_by_index(ends->net, READ_ONCE(sock->sk->sk_bound_dev_if));
	return kernel_getsockname(sock, &local.any) > 0 &&
	       kernel_getpeername(sock, &peer.any) > 0 &&
	       keel_endpoint_read(&local, &ends->local) && keel_endpoint_read(&peer, &ends->peer);
}

void iwarp_socket_tune(struct socket *sock)
{
	tcp_sock_set_nodelay(sock->sk);
	tcp_sock_set_user_timeout(sock->sk, SILENCE_MS);
	tcp_sock_set_keepidle(sock->sk, PROBE_SECONDS);
	tcp_sock_set_keepintvl(sock->sk, PROBE_SECONDS);
}

/*
 * With the socket's lock. Once TCP has delivered a read request, only its probes can
 * tell that no response will come. An idle connection has none, and outlasts any outage.
 */
void iwarp_socket_await(struct socket *sock, bool awaiting)
{
	if (awaiting)
		sock->sk->sk_prot->keepalive(sock->sk, true);
	sock_valbool_flag(sock->sk, SOCK_KEEPOPEN, awaiting);
}
