# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Rates, shares and pauses on slow, long and changing links, with TCP as the control.
# Each kind of link is here at least once. tests/soak/congestion.sh has every combination.

# shellcheck source=tests/lib/congestion.sh
. /keel/tests/lib/congestion.sh
# shellcheck source=tests/lib/paths.sh
. /keel/tests/lib/paths.sh
# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

needs_virtual_clock
# shellcheck disable=SC2034
TEST_TIMEOUT=1800

add_test incast.32k.write incast ipv4 32k 1 write 64
add_test incast.256k.write incast ipv6 256k 1 write 64
add_test incast.32k.read incast ipv6 32k 4 read 64
add_test incast.32k.ru_write incast ipv4 32k 4 ru_write 64
add_test incast.256k.send incast ipv4 256k 4 send 256 --size 16384

# This is the timeout that rdma_cm gives a QP, so each loss that needs it costs a second or more.
add_test shallow.read incast ipv4 32k 1 read 1 --timeout 17

add_test long.lone_reads lone_reads ipv4 20
add_test long.write long_link ipv6 100 write
add_test long.ru_write long_link ipv4 50 ru_write
add_test reordering.ru_write reordering ipv4 ru_write

add_test marking.write marking ipv4 write 1
add_test marking.read marking ipv6 read 1
add_test marking.ru_send marking ipv6 ru_send 1
add_test beside_tcp.32k beside_tcp ipv4 32k write
add_test beside_tcp.256k beside_tcp ipv6 256k write

add_test batches.incast.write in_batches incast ipv4 32k 4 write 64
add_test batches.incast.read in_batches incast ipv6 32k 1 read 64
add_test batches.incast.ru_write in_batches incast ipv4 32k 1 ru_write 64
add_test batches.long in_batches long_link ipv4 20 write
add_test batches.marking in_batches marking ipv4 write 1
add_test batches.beside_tcp in_batches beside_tcp ipv4 256k write

add_test dead.one dead_peer ipv4 write 1 14 7
add_test dead.many dead_peer ipv6 write 256 14 7
add_test dead.reads dead_peer ipv4 read 64 14 7
add_test dead.and_living among_the_dead ipv4 write 64

for change in "${CHANGES[@]}"; do
	add_test "pause.$change.ipv4" follows ipv4 "$change" "${ALL_KINDS[@]}"
	add_test "pause.$change.ipv6" follows ipv6 "$change" "${ALL_KINDS[@]}"
done

# unprobed FAMILY KIND: a long queue can hold up the kernel's probes until it gives the neighbour up.
# Here none arrives at all, and only the flow's progress shows that the neighbour is there.
unprobed() {
	local end

	topo_bridged
	use_family "$1"
	hasten_neighbours
	for end in a b; do
		set_sysctls $end net.ipv{4,6}.neigh.v$end.delay_first_probe_time=1
	done
	light_traffic "$2"
	for end in a b; do
		$end nft 'table netdev keel { chain in { type filter hook ingress device v'$end' priority 0;
			ether type arp drop; icmpv6 type nd-neighbor-solicit drop; }; }'
	done
	nap 4
	finish_flows
	timed expect_within 'the pause' "$(figure "$2" pause_ms)" 0 200
}

add_test unprobed.write unprobed ipv6 write
add_test unprobed.read unprobed ipv4 read
add_test unprobed.ru_write unprobed ipv4 ru_write

in_full_only 'batches.!(incast.write|marking)' \
	'pause.@(rule|nexthop|silent_own_mac).*' 'pause.@(gateway_mac|route|bond).ipv6' \
	'pause.@(silent_gateway_mac|no_route|own_mac).ipv4'

# A host that has no such QP says so, and RU gives up at once. One that is silent gets as long as
# TCP would give it, which with this setting is 12.6 s.
test_silent_ru_peer() {
	topo_bridged
	a sysctl -qw net.ipv4.tcp_retries2=5
	a nft 'table inet keel { chain in { type filter hook prerouting priority raw;
		udp dport 4793 drop; }; }'
	run_flows --warm-up 0 --time 0 ru_write:16:dead
	expect_deaths ru_write 12600
}

ru_outages() {
	[[ $CLOCK == virtual ]] || skip "the outages last for minutes"
	topo_bridged
	between_ends job_traffic "outage_$1"
}

add_test ru_outage.outlived ru_outages '!(for_ever)'
add_test ru_outage.for_ever ru_outages for_ever

# qp_value DEVICE NAME: of the one QP that flows has there.
qp_value() {
	[[ $(rdma-new -dd resource show qp link "$1/1") =~ \ drv_$2\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

has_retransmitted() {
	[[ $(qp_value "$1" retrans) == [1-9]* ]]
}

# qp_values KIND REQUESTER [PREFIX]: the round trip is 20 ms, and the link loses a packet in fifty.
qp_values() {
	topo_bridged
	shape netem delay 10ms loss 2%
	start_flows --time 0 --size 16384 "$1"
	rdma-new -dd resource show qp link "$2/1"
	wait_for has_retransmitted "$2"
	expect_gt 'the window' "$(qp_value "$2" "${3-}cwnd")" 0
	expect_gt 'the round trip' "$(qp_value "$2" "${3-}rtt_us")" 0
	timed expect_within 'the round trip' "$(qp_value "$2" "${3-}rtt_us")" 19000 30000
	finish_flows
}

add_test qp_values.write qp_values write ra
add_test qp_values.read qp_values read rb read_
add_test qp_values.ru_write qp_values ru_write ra
