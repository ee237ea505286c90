# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Addresses on what hosts stack on their NICs, for the suite "stacking" and those of the cards.
#
#   namespace p, a pod       namespace a, the host                      end b, on the same switch
#   up0, if it is there      NICS[0], with the device NIC_DEVICES[0]    PEER_NIC, with 192.0.2.2
#                            NICS[1], with the device NIC_DEVICES[1]    and 2001:db8::2
#
# Each on_* function stacks the interface up0 on those NICs, and makes it end a.

# The library sets and reads the variables that describe the ends.
# shellcheck disable=SC2034,SC2153

# With a card, the NICs are its ports and end b is a software device.
topo_host() {
	if [[ $CARD ]]; then
		NICS=(p0 p1) NIC_DEVICES=("${CARD_DEVICES[@]}") PEER_NIC=nic
		card_ends "${CARD_DEVICES[0]}" soft
		link_to a p0
		ip link set p1 netns a
	else
		keel_only "rxe and siw work only in the initial namespace"
		NICS=(va wa) NIC_DEVICES=(ra rw) PEER_NIC=switch
		net_pair
		ip_at a 'link add wa type veth peer name wb netns b'
		ip_at b 'link add switch address 02:00:00:00:00:0b type bridge' 'link set lo up' \
			'link set vb master switch up' 'link set wb master switch up'
		add_device a ra va
		add_device a rw wa
	fi
	ip_at b "addr add $ADDR_B/24 dev $PEER_NIC" "addr add $ADDR6_B/64 dev $PEER_NIC" \
		"link set $PEER_NIC up"
	add_device b "$DEV_B" "$PEER_NIC"
}

# address_on NETDEV: give it the addresses of end a.
address_on() {
	ip_at a 'link set lo up' "addr add $ADDR_A/24 dev $1" "addr add $ADDR6_A/64 dev $1" \
		"link set $1 up"
	wait_for a ping -c 1 -W 0.2 "$ADDR_B" >/dev/null
	wait_for_gids
}

# add_pod PARENT TYPE...: up0, in a namespace of its own.
add_pod() {
	ip netns add p
	ip_at a "link set $1 up" "link add up0 link $1 netns p type ${*:2}"
	hasten_orphans p
	NS_A=p
}

# add_bond NAME OPTION...: the first NIC is its active member.
add_bond() {
	ip_at a "link add $1 type bond miimon 100 ${*:2}" "link set ${NICS[0]} master $1" \
		"link set ${NICS[1]} master $1" "link set $1 up"
	wait_for ip_at a "link set $1 type bond active_slave ${NICS[0]}"
}

# on_bridge [MAC]: by default it takes the NIC's.
on_bridge() {
	ip_at a "link add up0 ${1:+address $1} type bridge" "link set ${NICS[0]} master up0 up"
	address_on up0
}

on_bond() {
	add_bond up0 mode "${1-active-backup}" "${@:2}"
	address_on up0
}

on_team() {
	mkdir -p /run/teamd
	modprobe -qa team team_mode_activebackup || true
	spawn a teamd -t up0 -U -c "{\"runner\": {\"name\": \"activebackup\"},
		\"ports\": {\"${NICS[0]}\": {\"prio\": 1}, \"${NICS[1]}\": {}}}"
	wait_for eval "[[ \$(a teamdctl -U up0 state item get runner.active_port) == ${NICS[0]} ]]"
	address_on up0
}

on_macvlan() {
	add_pod "${NICS[0]}" macvlan mode bridge
	address_on up0
}

# on_ipvlan l2|l3|l3s: in the L3 modes the pod has a subnet of its own, which the host routes.
on_ipvlan() {
	if [[ $1 != l2 ]]; then
		address_on "${NICS[0]}"
		ip_at b "route add 198.51.100.0/24 via $ADDR_A" "route add 2001:db8:7::/64 via $ADDR6_A"
		ADDR_A=198.51.100.1 ADDR6_A=2001:db8:7::1
	fi
	add_pod "${NICS[0]}" ipvlan mode "$1"
	[[ $1 == l2 ]] || ip_at a 'link set up0 up' 'route add default dev up0' 'route add ::/0 dev up0'
	address_on up0
}

# Moves end b to VLAN 40.
peer_on_vlan() {
	set_ends "$DEV_A" "$DEV_B" 198.51.100.1 198.51.100.2 2001:db8:40::1 2001:db8:40::2
	ip_at b "link add ub link $PEER_NIC mtu 1500 up type vlan id 40" \
		"addr add $ADDR_B/24 dev ub" "addr add $ADDR6_B/64 dev ub"
}

# A pod's macvlan, on a bridge, on a VLAN, on a bond.
on_nest() {
	peer_on_vlan
	add_bond bond0 mode active-backup
	ip_at a 'link add br0 type bridge' 'link add bond0.40 link bond0 master br0 up type vlan id 40'
	add_pod br0 macvlan mode bridge
	address_on up0
}

rping_both_ways() {
	for _ in there back; do
		rping_server "$ADDR_B"
		rping_client
		swap_ends
	done
}

# stacked on_KIND [ARGUMENT...]: rdma_cm in both roles, and a QP that is connected by hand.
stacked() {
	topo_host
	"$@"
	rping_both_ways
	use_ipv6
	if [[ ${LINK_TYPE-} == siw ]]; then
		rping_both_ways
		return
	fi
	pingpong rc
	[[ $NS_A == p || $STACK != keel ]] || default_gids_connect
}

# fails_over on_KIND [ARGUMENT...]: the server binds before the active member loses its link.
fails_over() {
	topo_host
	"$@"
	not gid_index "${NIC_DEVICES[1]}" "$ADDR_A"
	not gid_index "${NIC_DEVICES[1]}" 'fe80:*'
	swap_ends
	rping_server "$ADDR_B"

	ip -n a link set "${NICS[0]}" down
	wait_for gid_index "${NIC_DEVICES[1]}" "$ADDR_B"
	wait_until_not gid_index "${NIC_DEVICES[0]}" "$ADDR_B"
	wait_for file_has /tmp/b.out RDMA_CM_EVENT_ADDR_CHANGE
	wait_for b ping -c 1 -W 0.2 "$ADDR_A" >/dev/null
	rping_client

	DEV_B=${NIC_DEVICES[1]}
	swap_ends
	resolves "$ADDR_B" "device=$DEV_A" netdev=up0
	pingpong rc
	[[ $NS_A == p ]] || default_gids_connect
}

# The programs take the port's MTU, which the VLAN's frames would not hold.
small_vlan() {
	local link=9000 active=4096

	[[ $CARD != broadcom ]] || link=3000 active=2048
	topo_host
	[[ $CARD ]] || ip_at b 'link set vb mtu 9000' 'link set wb mtu 9000'
	ip_at b "link set $PEER_NIC mtu $link"
	peer_on_vlan
	ip_at a "link set ${NICS[0]} mtu $link up" "link add up0 link ${NICS[0]} mtu 1500 type vlan id 40"
	address_on up0
	perftest write_bw -s 512 -n 50
	expect_match "$(</tmp/a.out)" "Mtu +: $active"
	[[ $STACK == keel ]] || return 0
	expect_match "$(keelctl why)" "fits ${NICS[0]} but not up0"

	# The switch takes large frames, so nothing may go missing. rdma_cm keeps to the VLAN's MTU.
	[[ $CARD ]] || pingpong rc -m 4096 -s 16384
	[[ $CARD ]] || pingpong ud -s 4096
	rping_both_ways
}

# Each NIC has a subnet of its own, and the first one calls the other subnet.
other_rail() {
	topo_host
	address_on "${NICS[0]}"
	a sysctl -qw net.ipv4.conf.all.arp_ignore=1
	ip_at a "addr add 198.51.100.1/24 dev ${NICS[1]}" "link set ${NICS[1]} up"
	ADDR_B=198.51.100.2
	ip_at b "addr add $ADDR_B/24 dev $PEER_NIC"
	wait_for_gids
	a ping -c 1 -I "${NICS[0]}" "$ADDR_B"
	pingpong rc
	rping_server "$ADDR_B"
	rping_client -I "$ADDR_A"
	[[ $STACK == keel ]] || return 0

	a sysctl -qw "net.ipv4.neigh.${NICS[0]}.retrans_time_ms=50"
	resolves "198.51.100.9 from $ADDR_A" failed_step=neighbour errno=113
	expect_match "$ANSWER" 'does not answer, and no route leaves'
	resolves "2001:db8:9::2 from $ADDR6_A" failed_step=route errno=101
}

# ipv6_off a|b...: GID 0 connects when those ends have IPv6 off.
ipv6_off() {
	local end

	topo_host
	address_on "${NICS[0]}"
	defer sysctl -qw net.ipv6.conf.{all,default}.disable_ipv6=0
	for end; do
		"$end" sysctl -qw net.ipv6.conf.all.disable_ipv6=1
	done
	default_gids_connect
}
