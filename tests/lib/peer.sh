# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The second guest of "tests/vm/run --peer": the stock kernel with the in-tree stack.
# With --peer-at it runs an earlier Keel instead.
#
#   this guest                         the peer
#   eth0  203.0.113.1    <-- cable -->  eth0  203.0.113.2
#         2001:db8:e::1                       2001:db8:e::2

PEER_PORT=7000

peer_link_up() {
	local n=1

	[[ $GUEST == main ]] || n=2
	modprobe virtio_net
	ip_at a "addr add 203.0.113.$n/24 dev eth0" "addr add 2001:db8:e::$n/64 dev eth0 nodad" \
		'link set eth0 up'
}

# All that the peer does: run each request in a shell of its own.
peer_serve() {
	socat "TCP-LISTEN:$PEER_PORT,fork,reuseaddr" 'EXEC:bash /keel/tests/lib/peer-shell,nofork'
}

peer_connect() {
	{ exec {PEER_FD}<>"/dev/tcp/203.0.113.2/$PEER_PORT"; } 2>/dev/null
}

# peer COMMAND...: run a program, or a function of the library or the current suite, on the
# peer. Its standard output, standard error and exit status come back.
peer() {
	local PEER_FD line

	echo "peer\$ $*" >&2
	: >/run/keel/peer-used
	wait_for peer_connect || return
	echo "${SUITE_FILE:+. $SUITE_FILE;} ${*@Q}" >&"$PEER_FD"
	while IFS= read -ru "$PEER_FD" line; do
		case $line in
		1*) printf '%s\n' "${line:1}" ;;
		2*) printf 'peer: %s\n' "${line:1}" >&2 ;;
		=*) break ;;
		esac
	done
	exec {PEER_FD}>&-
	[[ $line == =* ]] || fail "the peer hung up" || return
	return "${line:1}"
}
