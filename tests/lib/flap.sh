# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# An address that goes and comes back.

# flap ROUND: take va down and its addresses away, then give it two new ones before its own.
flap() {
	local first=198.18.$(($1 % 256)).1 second=198.18.$(($1 % 256)).2

	ip_at a 'link set va down' 'addr flush dev va'
	wait_until_not gid_index ra "$ADDR_A"
	ip_at a 'link set va up' "addr add $first/32 dev va" "addr add $second/32 dev va"
	wait_for gid_index ra $first
	wait_for gid_index ra $second
	ip_at a "addr add $ADDR_A/24 dev va"
	wait_for gid_index ra "$ADDR_A"
}

gid_events_exceed() {
	(($(grep -c GID_CHANGE /tmp/events) > $1))
}

# flap_rounds COUNT: while a QP holds the GID, its address must keep its index and stay usable.
flap_rounds() {
	local index round events

	topo_pair
	index=$(gid_index ra "$ADDR_A")
	hold_connection
	watch_events a ra
	for ((round = 1; round <= $1; round++)); do
		events=$(grep -c GID_CHANGE /tmp/events || true)
		flap $round
		expect_eq "the index of $ADDR_A" "$(gid_index ra "$ADDR_A")" "$index"
		wait_for gid_events_exceed "$events"
		wait_for link_running a va
		wait_for link_running b vb
		pingpong rc -n 2
	done
}
