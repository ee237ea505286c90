# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verbs programs with one end in this guest and the other in the peer.

# one_end 4|6 a|b GID-OPTION PROGRAM ARGUMENT...: run a client or a server, in either guest.
one_end() {
	local me=1 other=2 status=0

	[[ $GUEST == main ]] || me=2 other=1
	set_ends re re 203.0.113.$me 203.0.113.$me 2001:db8:e::$me 2001:db8:e::$me
	# shellcheck disable=SC2034
	TCP_ADDR=203.0.113.$other
	(($1 == 4)) || use_ipv6
	start_end "${@:2}"
	reap $! || status=$?
	echo "$(<"/tmp/$2.out")"
	return $status
}

# exchange 4|6 GID-OPTION PROGRAM ARGUMENT...: $server and $client say where each end runs.
exchange() {
	local pid status=0

	$server one_end "$1" b "${@:2}" >/tmp/server.log &
	pid=$!
	$server wait_for listening 1 "$PORT"
	$client one_end "$1" a "${@:2}" >/tmp/client.log || status=$?
	reap $pid || status=$?
	OUTPUT=$(</tmp/server.log)$'\n'$(</tmp/client.log)
	echo "$OUTPUT"
	return $status
}

# as client|server FUNCTION ARGUMENT...: the role of this guest.
as() {
	local client=peer server=peer

	local "$1=run"
	add_device a re eth0
	peer add_device a re eth0
	"${@:2}"
	expect_gt rcvd_pkts "$(counter re rcvd_pkts)" 0
	[[ $STACK != keel ]] || expect_eq drop_bad_icrc "$(counter re drop_bad_icrc)" 0
}
