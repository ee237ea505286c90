# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What tests/suites/iwarp_links.sh leaves out for want of time.

needs_virtual_clock
# shellcheck disable=SC2034
TEST_TIMEOUT=3600

# shellcheck source=tests/lib/iwarp-links.sh
. /keel/tests/lib/iwarp-links.sh

add_test outage.ipv4.long outage 4 $LONG_OUTAGE
add_test outage.ipv6.7s outage 6 7
add_test outage.ipv6.sender_leaves across_outage 6 sender_leaves $LONG_OUTAGE
add_test outage.ipv6.for_ever across_outage 6 peer_vanishes 0

add_test congestion.ipv4 congestion 4 40
add_test congestion.ipv6 congestion 6 40

add_test change.ipv6.gateway_mac change 6 'ip -n g1 link set ga address 02:00:00:00:00:01'
add_test change.ipv4.route route_moves 4
add_test change.ipv4.own_mac change 4 'ip -n a link set va address 02:00:00:00:00:01' \
	'ip -n b link set vb address 02:00:00:00:00:02'
add_test change.ipv4.carrier change 4 'ip -n net link set pa down' 'ip -n net link set pa up'
add_test change.ipv6.carrier change 6 'ip -n net link set pa down' 'ip -n net link set pa up'

# aligned_at 4|6 MTU
aligned_at() {
	local size

	aligned_link "$@"
	for size in 64 1000 4096 65536 0; do
		expect_aligned $size
	done
}

add_test alignment.ipv6.1500 aligned_at 6 1500
add_test alignment.ipv4.1450 aligned_at 4 1450
add_test alignment.ipv4.9000 aligned_at 4 9000

# aligned_in_small_windows 4|6 MTU
aligned_in_small_windows() {
	local bytes

	aligned_link "$@"
	for bytes in 32768 8192 100000; do
		b sysctl -qw net.ipv4.tcp_rmem="4096 $bytes $bytes"
		expect_aligned 0
		expect_aligned 65536
	done
}

add_test alignment.ipv4.small_windows aligned_in_small_windows 4 1500
add_test alignment.ipv6.small_windows aligned_in_small_windows 6 1450

# Retransmissions begin with a frame too. SACK blocks shorten the segments that carry them.
test_alignment_with_loss() {
	aligned_link 4 1500
	shape netem delay 1ms rate 100mbit loss 2%
	capture 65536
	expect_gt 'a tenth of the segments' $(($(figure segments count) / 10)) \
		"$(figure segments misaligned)"
	a sysctl -qw net.ipv4.tcp_sack=0
	expect_aligned 65536
}
