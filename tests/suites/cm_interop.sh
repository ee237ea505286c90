# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# This guest against one that runs the in-tree rdma_cm and rxe, in both roles.

needs_peer
in_brief rping

# shellcheck source=tests/lib/cm-peer.sh
. /keel/tests/lib/cm-peer.sh

# lossy FUNCTION FIRST: every tenth CM message is lost each way, which chance would seldom do
# to a single connection. The peer loses its first, and this guest the one numbered FIRST from 0.
lossy() {
	local retries

	retries=$(counter re cm_retries)
	peer lose_cm_messages 'numgen inc mod 10 0'
	lose_cm_messages "numgen inc mod 10 $2"
	"$1" 203.0.113.
	expect_losses
	expect_gt cm_retries "$(counter re cm_retries)" "$retries"
}

test_rping() {
	add_devices_on_cable
	rping_to_peer 2001:db8:e::
	rping_from_peer 2001:db8:e::
	[[ $STACK != keel ]] || expect_eq cm_drop_malformed "$(counter re cm_drop_malformed)" 0
}

# Lose the REQ and the REP, and then the REP and the RTU. A REQ of the in-tree CM is
# repeated only after many seconds, so losing that is left to the soak run.
test_rping_with_loss() {
	keel_only "it reads Keel's counters"
	add_devices_on_cable
	lossy rping_to_peer 0
	lossy rping_from_peer 1
	expect_eq cm_drop_malformed "$(counter re cm_drop_malformed)" 0
}

# add_vlans HOST: eth0.1 gets 198.51.1.HOST, and eth0.2 gets 198.51.2.HOST.
add_vlans() {
	local n

	for n in 1 2; do
		ip_at a "link add link eth0 name eth0.$n up type vlan id $n" \
			"addr add 198.51.$n.$1/24 dev eth0.$n"
	done
}

# Starts a server for each VLAN that goes on until its client leaves.
serve_on_vlans() {
	local n

	add_vlans 2
	add_device a re eth0
	for n in 1 2; do
		wait_for gid_index re "198.51.$n.2"
		cm_server rping -s -a "198.51.$n.2" -V
	done
}

# pings VLAN COUNT: has that client done more than so many?
pings() {
	(($(wc -l <"/tmp/pings.$1") > $2))
}

# The two devices have one MAC. If they had one GUID and gave their QPs one number,
# the peer would reject the second connection as stale, and end the first.
test_one_mac_two_devices() {
	local n clients=()

	keel_only "rxe refuses a VLAN interface"
	peer serve_on_vlans
	add_vlans 1
	for n in 1 2; do
		add_device a r$n eth0.$n
		: >/tmp/pings.$n
		spawn a stdbuf -oL rping -c -a 198.51.$n.2 -V -v >/tmp/pings.$n
		clients+=($!)
		wait_for pings $n 5
	done
	expect_distinct_guids 2
	for n in 1 2; do
		wait_for pings $n $(($(wc -l </tmp/pings.$n) + 20))
		not exited "${clients[n - 1]}"
	done
}
