# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Devices on kinds of interface other than the dummy and veth of the other suites.

in_brief lo
in_full_only macvlan.device_on_macvlan vlan.device_on_vlan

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

# b_knows MAC: is that what end b has for both addresses of end a?
b_knows() {
	[[ $(ip_at b 'neigh show dev vb') =~ $ADDR_A\ lladdr\ $1.*$ADDR6_A\ lladdr\ $1 ]]
}

# End a sends nothing but the announcements, and the entries of end b never expire.
test_new_mac_is_announced() {
	local old

	keel_only "the in-tree stack announces nothing"
	topo_pair
	old=$(mac_of a va)
	a sysctl -qw net.ipv6.conf.va.{keep_addr_on_down=1,router_solicitations=0}
	b sysctl -qw net.ipv4.conf.vb.arp_evict_nocarrier=0 net.ipv6.conf.vb.ndisc_evict_nocarrier=0
	ip_at b "neigh replace $ADDR_A lladdr $old nud stale dev vb" \
		"neigh replace $ADDR6_A lladdr $old nud stale dev vb"
	ip_at a 'link set va address 02:00:00:00:00:01'
	b_knows "$old"

	# A server that waits for its client has a QP, and no path yet.
	spawn a ibv_ud_pingpong -d ra -g 0
	wait_listening $! "$PORT"
	ip_at a 'link set va address 02:00:00:00:00:02'
	wait_for b_knows 02:00:00:00:00:02

	ip_at a 'link set va down' 'link set va address 02:00:00:00:00:03' 'link set va up'
	wait_for b_knows 02:00:00:00:00:03
}

# How many ARP packets have come to end b, including those that it dropped.
arps_at_b() {
	[[ $(b nft list chain arp port input) =~ packets\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

b_has_had_arps() {
	(($(arps_at_b) >= $1))
}

# End b misses the first announcement, as if behind a switch port that does not forward yet.
test_new_mac_is_announced_again() {
	keel_only "the in-tree stack announces nothing"
	topo_pair
	spawn a ibv_ud_pingpong -d ra -g 0
	wait_listening $! "$PORT"
	ip_at b "neigh replace $ADDR_A lladdr $(mac_of a va) nud stale dev vb"
	b nft 'table arp port { chain input { type filter hook input priority 0;
		counter limit rate 1/hour burst 1 packets drop; }; }'

	ip_at a 'link set va address 02:00:00:00:00:01'
	wait_for b_has_had_arps 4
	expect_match "$(ip_at b "neigh show $ADDR_A")" 'lladdr 02:00:00:00:00:01'
	sleep 3
	expect_eq announcements "$(arps_at_b)" 4
}
