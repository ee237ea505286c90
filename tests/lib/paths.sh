# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Networks that change under traffic. The suite "paths" shows that the traffic goes on, and
# "congestion", which has the virtual clock, that it pauses only briefly.

# shellcheck disable=SC2034
ALL_KINDS=(write read send uc ud ru_write ru_read ru_send)

# For each of these, prepare_NAME builds a network and change_NAME changes it.
# shellcheck disable=SC2034
CHANGES=(gateway_mac silent_gateway_mac route rule nexthop no_route own_mac silent_own_mac bond)

# set_sysctls NAMESPACE SETTING...
set_sysctls() {
	nsenter --net="/run/netns/$1" sysctl -qw "${@:2}"
}

# announce NAMESPACE: its interfaces tell their neighbours when their MAC changes.
announce() {
	set_sysctls "$1" net.ipv4.conf.all.arp_notify=1 net.ipv6.conf.all.ndisc_notify=1
}

# A neighbour that has silently moved is found again within a second, where it would take forty.
hasten_neighbours() {
	local end

	for end in a b; do
		set_sysctls $end net.ipv{4,6}.neigh.v$end.{base_reachable_time_ms=200,retrans_time_ms=100} \
			net.ipv{4,6}.neigh.v$end.delay_first_probe_time=0
	done
}

prepare_gateway_mac() {
	topo_routed
	announce g1
}

# Both sides change, or a packet from the other side would make the router ask, and so tell.
change_gateway_mac() {
	NS_A=g1 ip_at a 'link set ga address 02:00:00:00:01:0a' 'link set gb address 02:00:00:00:01:0b'
}

prepare_silent_gateway_mac() {
	topo_routed
	hasten_neighbours
}

change_silent_gateway_mac() {
	change_gateway_mac
}

remove_old_router() {
	nap 2
	NS_A=net ip_at a 'link delete left1' 'link delete right1'
}

prepare_route() {
	topo_routed
}

change_route() {
	route_by 2
	remove_old_router
}

prepare_rule() {
	topo_routed
	route_by 2 table 7
}

change_rule() {
	local end

	for end in a b; do
		ip -n $end -4 rule add table 7
		ip -n $end -6 rule add table 7
	done
	remove_old_router
}

# nexthops_by N: the routes stay as they are, and the objects that they name change.
nexthops_by() {
	ip_at a "nexthop replace id 4 via 192.0.2.25$1 dev va" \
		"nexthop replace id 6 via 2001:db8::25$1 dev va"
	ip_at b "nexthop replace id 4 via 198.51.100.25$1 dev vb" \
		"nexthop replace id 6 via 2001:db8:1::25$1 dev vb"
}

prepare_nexthop() {
	topo_routed
	nexthops_by 1
	ip_at a 'route replace 198.51.100.0/24 nhid 4' 'route replace 2001:db8:1::/64 nhid 6'
	ip_at b 'route replace 192.0.2.0/24 nhid 4' 'route replace 2001:db8::/64 nhid 6'
}

change_nexthop() {
	nexthops_by 2
	remove_old_router
}

prepare_no_route() {
	topo_routed
}

dropped_for_no_route() {
	(($(counter ra drop_no_route) > 0))
}

# For a moment end a has no route at all, as while a routing daemon makes up its mind.
change_no_route() {
	ip_at a 'route delete 198.51.100.0/24' 'route delete 2001:db8:1::/64'
	nap 0.2
	[[ $* == tcp ]] || wait_for dropped_for_no_route
	change_route
}

prepare_own_mac() {
	topo_bridged
	announce a
	announce b
}

change_own_mac() {
	ip_at a 'link set va address 02:00:00:00:00:1a'
	ip_at b 'link set vb address 02:00:00:00:00:1b'
}

prepare_silent_own_mac() {
	topo_bridged
}

# The host forgets its neighbours, and when it asks for them again they learn its new MAC.
change_silent_own_mac() {
	ip_at a 'link set va address 02:00:00:00:00:1a'
}

# End a is on a bond of va and spare, which has the MAC of whichever of them is active.
prepare_bond() {
	add_bridges lan
	add_host a va pa lan
	add_host b vb pb lan
	ip_at a 'link add spare netns a type veth peer name pspare netns net'
	ip -n net link set pspare up master lan
	NS_A=a NS_B=b PORTS=(pa pspare pb)
	ip_at a 'link add bond type bond mode active-backup fail_over_mac active miimon 50' \
		'link set va master bond' 'link set spare master bond'
	address_host a bond ra 192.0.2.1 2001:db8::1
	address_host b vb rb 192.0.2.2 2001:db8::2
	wait_for forwarding "${PORTS[@]}"
	ip_at a 'link set bond type bond active_slave va'
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
}

# mac_of NAMESPACE NETDEV
mac_of() {
	[[ $(ip -n "$1" link show dev "$2") =~ link/ether\ ([0-9a-f:]+) ]] && echo "${BASH_REMATCH[1]}"
}

bond_has_mac() {
	[[ $(mac_of a bond) == "$1" ]]
}

change_bond() {
	local mac

	mac=$(mac_of a spare)
	not bond_has_mac "$mac"
	ip -n net link set pa down
	wait_for bond_has_mac "$mac"
}

# light_traffic KIND...: start flows that send something fifty times a second or so.
light_traffic() {
	shape netem delay 10ms rate 10mbit limit 100
	start_flows --warm-up 300 --time 500 --size 2048 --kbit 400 "$@"
}

# follows FAMILY CHANGE KIND...: these flows outlive the change, with a short pause.
#
# TCP is the control, but must have a run of its own: beside the others it would look after
# their routes and neighbours.
follows() {
	local kind limit=1000

	[[ $2 != silent_gateway_mac ]] || limit=2000
	"prepare_$2"
	use_family "$1"
	light_traffic "${@:3}"
	"change_$2" "${@:3}"
	finish_flows
	for kind in "${@:3}"; do
		timed expect_within "the pause of $kind" "$(figure "$kind" pause_ms)" 0 $limit
	done
}
