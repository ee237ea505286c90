# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Devices on kinds of interface other than the dummy and veth of the other suites.

in_brief
in_full_only macvlan.device_on_macvlan

both_families() {
	move_data rc
	pingpong ud
	[[ $STACK == keel ]] || return 0
	use_ipv6
	pingpong rc
}

vlan() {
	local capture

	topo_upper vlan "$1"
	: >/tmp/tcpdump
	spawn b tcpdump -i vb --immediate-mode -enq -c 20 \
		'udp port 4791 or (vlan and udp port 4791)' >/tmp/frames 2>/tmp/tcpdump
	capture=$!
	wait_for file_has /tmp/tcpdump 'listening on'
	if [[ $STACK == keel ]]; then
		resolves "$ADDR_B" netdev=ua kind=neighbour "mac=$(mac_of b ub)"
		rping_ends
	fi
	both_families
	reap $capture
	cat /tmp/frames
	expect_eq 'frames with tag 40' "$(grep -c 'vlan 40,' /tmp/frames)" 20
}

macvlan() {
	topo_upper macvlan "$1"
	both_families
}

add_test vlan.device_on_parent vlan parent
add_test vlan.device_on_vlan eval 'keel_only "rxe refuses a VLAN interface"; vlan upper'
add_test macvlan.device_on_parent eval 'keel_only "rxe does not receive for a macvlan"; macvlan parent'
add_test macvlan.device_on_macvlan macvlan upper

test_lo() {
	topo_lo
	both_families
}
