# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A software device has the addresses of all that is stacked on its interface, and each connects.

# The library sets and reads the variables that describe the ends.
# shellcheck disable=SC2034,SC2153

. "$KEEL"/tests/lib/stacking.sh

in_brief failover.nest
in_full_only on_{bond,macvlan,nest,tun} on_ipvlan.l[23] failover.{own_macs,tlb,team} ipv6_off.one \
	iwarp.on_{bridge,ipvlan,nest} failover.bond small_vlan default_gid_returns_to_index_0

for kind in bridge bond macvlan nest; do
	add_test on_$kind stacked on_$kind
done
for mode in l2 l3 l3s; do
	add_test on_ipvlan.$mode stacked on_ipvlan $mode
done
add_test failover.bond fails_over on_bond
add_test failover.own_macs fails_over on_bond active-backup fail_over_mac active
add_test failover.tlb fails_over on_bond balance-tlb
add_test failover.team fails_over on_team
add_test failover.nest fails_over on_nest
add_test small_vlan small_vlan
add_test other_rail other_rail
add_test ipv6_off.both ipv6_off a b
add_test ipv6_off.one ipv6_off b

for kind in bridge nest; do
	add_test iwarp.on_$kind eval "LINK_TYPE=siw; stacked on_$kind"
done
add_test iwarp.on_ipvlan eval 'LINK_TYPE=siw; stacked on_ipvlan l3s'

test_on_vxlan() {
	topo_pair
	ip_at a "link add ua type vxlan id 7 dev va remote $ADDR_B dstport 4789"
	ip_at b "link add ub type vxlan id 7 dev vb remote $ADDR_A dstport 4789"
	set_ends ra rb 198.51.100.1 198.51.100.2 2001:db8:40::1 2001:db8:40::2
	ip_at b "addr add $ADDR_B/24 dev ub" "addr add $ADDR6_B/64 dev ub" 'link set ub up'
	address_on ua
	rping_ends
}

# A bridge that filters IP shows a packet to netfilter once, and that is before the macvlan has it.
test_filtering_bridge() {
	modprobe br_netfilter || skip "this kernel has no br_netfilter"
	defer modprobe -r br_netfilter
	topo_host
	ip_at a 'link add br0 up type bridge' 'link set va master br0 up' \
		'link add up0 link br0 type macvlan mode bridge'
	address_on up0
	rping_ends
	expect_eq drop_wrong_interface "$(counter ra drop_wrong_interface)" 0
}

# Packets for a pod in the mode l3s are taken in its parent's namespace, wherever that goes.
test_parent_moves() {
	topo_host
	rdma link delete ra
	on_ipvlan_with_own_device
	rping_both_ways
	ip netns add c
	ip -n a link set va netns c
	ip netns delete a
	NS_A=c ip_at a 'addr add 192.0.2.1/24 dev va' 'link set va up'
	ip_at a 'link set up0 up' 'route replace default dev up0'
	wait_for a ping -c 1 -W 0.2 "$ADDR_B" >/dev/null
	rping_both_ways
}

on_ipvlan_with_own_device() {
	ip_at a "addr add $ADDR_A/24 dev va"
	ip_at b "route add 198.51.100.0/24 via $ADDR_A"
	ADDR_A=198.51.100.1 ADDR6_A=2001:db8:7::1 DEV_A=rp
	add_pod va ipvlan mode l3s
	add_device a rp up0
	ip_at a 'link set up0 up' 'route add default dev up0'
	address_on up0
}

# Three devices have the bond's addresses: those of its two members, and its own.
test_shared_gid() {
	topo_host
	ip_at b 'link set wb nomaster down'
	ip_at a 'link add up0 type bond mode balance-xor miimon 100' 'link set va master up0' \
		'link set wa master up0'
	address_on up0
	DEV_A=rw pingpong rc
	expect_gt "what rw received" "$(counter rw rcvd_pkts)" 20
	DEV_A=rw pingpong ud
	NS_B=a DEV_B=rw ADDR_B=$ADDR_A TCP_ADDR=$ADDR_A pingpong rc

	# The bond's own device takes over QP 1, and with it the end of an older connection.
	cm_server rping -s -a "$ADDR_B"
	cm_client rping -c -a "$ADDR_B" -v
	wait_for file_has /tmp/a.out rdma-ping-9
	add_device a r0 up0
	slay "$SERVER"
	wait_for file_has /tmp/a.out DISCONNECT
	slay "$CLIENT"
	DEV_A=r0 rping_ends
	pingpong rc
}

# tun_pair: ta and tb, which socat joins.
tun_pair() {
	modprobe tun
	net_pair
	ip_at a 'tuntap add ta mode tun' 'link set ta up'
	ip_at b 'tuntap add tb mode tun' 'link set tb up'

	# socat exits at the first packet that it cannot deliver. So both interfaces are up, and it
	# opens them only once it is connected. Type 5 is SOCK_SEQPACKET.
	spawn a socat UNIX-LISTEN:/tmp/tun,type=5,unlink-early TUN,tun-name=ta,iff-no-pi
	spawn b socat UNIX-CONNECT:/tmp/tun,type=5,forever,interval=0.05 TUN,tun-name=tb,iff-no-pi
	ip_at b "addr add $ADDR_B/24 dev tb" "addr add $ADDR6_B/64 dev tb"
	add_device a ra ta
	add_device b rb tb
	address_on ta
	expect_distinct_guids 2
}

on_tun() {
	keel_only "the two ends need a namespace each"
	LINK_TYPE=$1
	tun_pair
	rping_ends
	ADDR_B=$ADDR6_B rping_ends
	[[ $1 == siw ]] || default_gids_connect
}

add_test iwarp.on_tun on_tun siw
add_test on_tun on_tun rxe

# A routed host keeps its own address on a dummy, and TCP leaves by another interface.
test_iwarp_on_dummy() {
	keel_only "the two ends need a namespace each"
	LINK_TYPE=siw
	net_pair
	link_up va vb
	ip_at a 'link add d0 up type dummy' 'addr add 198.51.100.1/32 dev d0'
	ip_at b "route add 198.51.100.1 via $ADDR_A"
	add_device a ra d0
	add_device b rb vb
	rping_ends -I 198.51.100.1
}

# A NIC gets its own addresses and GID 0 back when it leaves its master.
test_leaving() {
	local default

	topo_host
	address_on va
	default=$(</sys/class/infiniband/ra/ports/1/gids/0)
	ip_at a 'link add br0 address 02:00:00:00:00:77 up type bridge' 'link set va master br0' \
		'addr add 198.51.100.1/24 dev br0'
	not gid_index ra "$ADDR_A"
	gid_index ra 198.51.100.1
	expect_eq "the index of the bridge's default" "$(gid_index ra fe80::ff:fe00:77)" 0
	ip_at a 'link set va nomaster'
	not gid_index ra 198.51.100.1
	expect_eq 'GID 0' "$(</sys/class/infiniband/ra/ports/1/gids/0)" "$default"
	rping_ends
}

has_gid() {
	[[ $(keelctl gids) =~ [[:space:]]$1[[:space:]] ]]
}

# An address that found the table full gets the first slot that another interface gives up.
test_full_table() {
	local lines=() i

	keel_only "rxe has no GIDs for a macvlan"
	topo_single
	for ((i = 0; i < 256; i++)); do lines+=("addr add 198.18.0.$i/32 dev d0"); done
	ip_at a "${lines[@]}" 'link add late link d0 type macvlan' 'addr add 198.51.100.1/32 dev late'
	not has_gid 198.51.100.1
	ip_at a 'addr del 198.18.0.'{253,254,255,0}'/32 dev d0'
	has_gid 198.51.100.1
}

test_duplicate_address() {
	keel_only "the in-tree stack keeps the GID"
	topo_pair
	a sysctl -qw net.ipv6.conf.va.accept_dad=1
	ip_at a "addr add $ADDR6_B/64 dev va"
	wait_for eval "[[ \$(ip_at a 'addr show dev va') == *dadfailed* ]]"
	wait_until_not gid_index ra "$ADDR6_B"
}

# A packet for a GID that comes to another interface of the host is counted, in either family.
test_strays_are_counted() {
	local address before=0

	topo_host
	address_on va
	ip_at a 'link set wa up'
	for address in "$ADDR_A" "[$ADDR6_A]"; do
		ip_at b "neigh replace ${address//[][]/} lladdr $(mac_of a wa) dev switch"
		wait_for eval "echo stray | b socat - 'UDP-SENDTO:$address:4791'
			((\$(counter ra drop_wrong_interface) > $before))"
		before=$(counter ra drop_wrong_interface)
	done
}

test_default_gid_returns_to_index_0() {
	keel_only "the in-tree stack leaves the index empty"
	topo_pair
	spawn b ibv_rc_pingpong -d rb -g 0 -e -n 1000000000
	SERVER=$!
	wait_listening $SERVER "$PORT"
	spawn a ibv_rc_pingpong -d ra -g 0 -e -n 1000000000 "$ADDR_B"
	CLIENT=$!
	wait_for qp_ready $CLIENT a
	ip_at a 'link set va address 02:00:00:00:00:77' 'addr flush dev va scope link'
	expect_gt "the index of the new default" "$(gid_index ra fe80::ff:fe00:77)" 0
	slay $CLIENT $SERVER
	wait_for file_has /sys/class/infiniband/ra/ports/1/gids/0 fe00:0077
	default_gids_connect
}

# With no member active, all of them have the bond's addresses.
test_active_member_is_released() {
	topo_host
	on_bond active-backup
	ip_at b 'link set wb down'
	wait_for eval "[[ \$(a ip -details link show wa) == *'mii_status DOWN'* ]]"
	ip_at a 'link set va nomaster'
	not gid_index ra "$ADDR_A"
	gid_index rw "$ADDR_A"
}
