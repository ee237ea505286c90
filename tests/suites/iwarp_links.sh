# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# iWARP on links that fail, fill up and change, beside plain TCP; peers that stall; and where
# its segments begin. tests/soak/iwarp_links.sh has the longer runs, and the other IP version.

needs_virtual_clock
# shellcheck disable=SC2034
TEST_TIMEOUT=3600

# shellcheck source=tests/lib/iwarp-links.sh
. /keel/tests/lib/iwarp-links.sh

add_test outage.7s outage 4 7
add_test outage.long outage 6 $LONG_OUTAGE
add_test outage.read across_outage 4 read_awaits_response $LONG_OUTAGE
add_test outage.sender_leaves across_outage 4 sender_leaves $LONG_OUTAGE
add_test outage.for_ever across_outage 4 peer_vanishes 0

# With their headers, a bare ACK has 52 bytes, the ready-to-receive message 72, and a greeting 76.
add_test handshake.syn lose_handshake 4 40 b 'tcp flags syn' nobody
add_test handshake.request lose_handshake 4 $LONG_OUTAGE b 'ip length 76' nobody
add_test handshake.reply lose_handshake 4 $LONG_OUTAGE a 'ip length 76' 'the server'
add_test handshake.ready lose_handshake 4 $LONG_OUTAGE b 'ip length { 72, 92, 112, 132, 152 }' both

add_test congestion congestion 4 15

add_test change.gateway_mac change 4 'ip -n g1 link set ga address 02:00:00:00:00:01'
add_test change.route route_moves 6
add_test change.own_mac change 6 'ip -n a link set va address 02:00:00:00:00:01' \
	'ip -n b link set vb address 02:00:00:00:00:02'

test_stalls() {
	iwarp_network 4 topo_pair
	between_ends iwarp_bad_peer 'slow_*'
}

no_sockets() {
	local sockets

	sockets=$(ip netns exec a ss -Htn) || incident "ss failed"
	[[ -z $sockets ]]
}

# A socket that lingers must keep neither its namespace nor the module once the device has gone.
test_lingering_ends_with_device() {
	across_outage 4 leave_lingering 0
	sleep $((LONG_OUTAGE < 60 ? LONG_OUTAGE : 60))
	not no_sockets
	a rdma link delete ra
	b rdma link delete rb
	SECONDS=0
	rmmod keel_iwarp
	expect_gt 'the seconds allowed' "$PATIENCE" $SECONDS
	load_module keel_iwarp
	# TCP gives the orphan up at its next time-out.
	PATIENCE=130 wait_for eval 'nap 5; no_sockets'
}

# TCP gives an orphan up after about 100 s, and the stall limit is ten times that.
test_ending_with_fin_alone() {
	TCP_RETRIES=15 across_outage 4 leave_idle 0
	not no_sockets
	ip netns delete a
	PATIENCE=130 wait_for eval 'nap 5; ! ip -n net link show pa &>/dev/null'
}

# Nor does data that is still owed keep a deleted namespace for longer than an orphan of TCP would.
test_lingering_ends_with_namespace() {
	TCP_RETRIES=15 across_outage 4 leave_lingering 0
	sleep $((LONG_OUTAGE < 200 ? LONG_OUTAGE : 200))
	not no_sockets
	ip netns delete a
	PATIENCE=140 wait_for eval 'nap 5; ! ip -n net link show pa &>/dev/null'
}

test_ending_with_reset() {
	iwarp_network 4 topo_pair
	iwarp_case reset_behind_sends 0 "ip netns exec a ss -HKtn dst $ADDR_B" true
}

# TCP's user time-out is 40 s here, and the pauses are over 45 s apart.
test_ending_not_by_pauses() {
	TCP_RETRIES=5 aligned_link 4 1500
	shape netem delay 50ms rate 2mbit
	a sysctl -qw net.ipv4.tcp_wmem='4096 16777216 16777216'
	b sysctl -qw net.ipv4.tcp_rmem='4096 131072 131072'
	iwarp_case receiver_pauses 0 true true
}

test_alignment() {
	aligned_link 4 1500
	expect_aligned 65536
	expect_gt 'the mean size of a segment' "$(figure segments mean_size)" 1350
	expect_aligned 0
}

# An MSS that is no multiple of four, and a window that is always the limit.
test_alignment_in_small_window() {
	aligned_link 6 1450
	b sysctl -qw net.ipv4.tcp_rmem='4096 32768 32768'
	expect_aligned 0
}

test_socket_statistics() {
	local rtt

	iwarp_network 4 topo_bridged
	shape netem delay 10ms loss 2%
	iwarp_case disturbance 2 true 'ip netns exec a rdma -dd resource show qp link ra/1 >/tmp/qps'
	cat /tmp/qps
	expect_match "$(</tmp/qps)" 'drv_rtt_us ([0-9]+) drv_cwnd [1-9][0-9]* drv_retrans [1-9]'
	rtt=${BASH_REMATCH[1]}
	expect_gt rtt_us "$rtt" 19999
	[[ $CLOCK != virtual ]] || expect_gt 'the bound on rtt_us' 30000 "$rtt"
}
