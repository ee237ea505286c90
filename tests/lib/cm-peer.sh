# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rping between this guest and the peer. An address is PREFIX and then 1 here, or 2 there.

add_devices_on_cable() {
	add_device a re eth0
	peer add_device a re eth0
}

serve_rping() {
	rping_server "$@"
	echo "$SERVER"
}

call_rping() {
	cm_client rping -c -a "$1" -C 5 -V -v "${@:2}"
	reap "$CLIENT" || fail "rping failed: $(</tmp/a.out)"
	expect_match "$(</tmp/a.out)" 'ping data: rdma-ping-4:'
}

# rping_to_peer PREFIX [OPTION...]
rping_to_peer() {
	local pid

	pid=$(peer serve_rping "${1}2" "${@:2}")
	call_rping "${1}2" "${@:2}"
	peer wait_for exited "$pid"
}

# rping_from_peer PREFIX [OPTION...]
rping_from_peer() {
	rping_server "${1}1" "${@:2}"
	peer call_rping "${1}1" "${@:2}"
	reap "$SERVER" || fail "rping failed: $(</tmp/b.out)"
}

# lose_cm_messages CONDITION: of those that arrive for QP 1, drop the ones that meet an nftables
# condition. The test kernel's nftables has no "numgen", so it loses nothing itself.
lose_cm_messages() {
	[[ $KERNEL != debug ]] || return 0
	[[ -s /run/keel/deferred ]] || defer nft flush ruleset
	nft "flush ruleset; table inet loss { chain in { type filter hook prerouting priority raw;
		udp dport 4791 @th,104,24 1 $1 counter drop; }; }"
}

expect_losses() {
	[[ $KERNEL == debug ]] || expect_match "$(nft list ruleset)" 'counter packets [1-9]'
}
