# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma_cm connects wherever IP does. A software device could deliver a packet whatever
# its MAC, so each connection comes with the resolver's own answer.

# The library sets and reads the variables that describe the ends.
# shellcheck disable=SC2034,SC2153

in_brief one_host

# connects KIND MAC [KEY=VALUE...]: from ADDR_A to ADDR_B.
connects() {
	resolves "$ADDR_B from $ADDR_A" "kind=$1" "mac=$2" "device=$DEV_A" "vrf=$VRF_A" "${@:3}"
	rping_ends -I "$ADDR_A"
}

# connects_unbound KIND MAC [KEY=VALUE...]: the same, with the route choosing ADDR_A.
connects_unbound() {
	resolves "$ADDR_B" "kind=$1" "mac=$2" "device=$DEV_A" "vrf=$VRF_A" "src=$ADDR_A" "${@:3}"
	rping_ends
}

# to_itself FUNCTION ARGUMENT...: with end a playing both parts.
to_itself() {
	NS_B=$NS_A VRF_B=$VRF_A DEV_B=$DEV_A ADDR_B=$ADDR_A "$@"
}

# over_ipv6 FUNCTION ARGUMENT...
over_ipv6() {
	ADDR_A=$ADDR6_A ADDR_B=$ADDR6_B "$@"
}

test_one_host() {
	topo_two_nics
	to_itself connects_unbound loopback "$MAC_A" netdev=va via= "gid_index=$(gid_index ra "$ADDR_A")"
	over_ipv6 to_itself connects_unbound loopback "$MAC_A"
	connects same_host "$MAC_B" netdev=va
	over_ipv6 connects same_host "$MAC_B"
	resolves "$ADDR_A from $ADDR_B" kind=same_host "mac=$MAC_A" device=rb
	resolves "233.252.0.1 from $ADDR_B" kind=multicast mac=01:00:5e:7c:00:01 device=rb

	# With no device on lo, the first device stands in.
	resolves ::1 kind=loopback device=ra "mac=$MAC_A"
	DEV_B=ra ADDR_B=127.0.0.1 rping_ends
}

test_lo_and_dummy() {
	keel_only "rxe does not work on lo"
	topo_single
	connects_unbound loopback "$(</sys/class/net/d0/address)"
	add_device a rl lo
	set_ends rl rl 127.0.0.1 127.0.0.1 ::1 ::1
	connects_unbound loopback 00:00:00:00:00:00 netdev=lo
	over_ipv6 connects_unbound loopback 00:00:00:00:00:00 netdev=lo
	ADDR_B=127.0.1.1 DEV_A=r0 DEV_B=r0 rping_ends
}

test_vrfs() {
	topo_two_nics red blue
	to_itself connects_unbound loopback "$MAC_A" netdev=va
	over_ipv6 to_itself connects_unbound loopback "$MAC_A" netdev=va
	connects_unbound neighbour "$MAC_B"
	over_ipv6 resolves "$ADDR6_B" kind=neighbour "mac=$MAC_B" "src=$ADDR6_A"
	expect_members "$(ip vrf exec blue keelctl -j resolve "$ADDR_A")" vrf=blue device=rb \
		kind=neighbour "mac=$MAC_A"

	# A wildcard listener outside the VRFs follows TCP's setting.
	VRF_B='' rping_server 0.0.0.0
	rping_fails REJECTED 8 -a "$ADDR_B"
	defer sysctl -qw net.ipv4.tcp_l3mdev_accept=0
	echo 1 >/proc/sys/net/ipv4/tcp_l3mdev_accept
	rping_client

	# Two VRFs are strangers: without the wire there is no way.
	ip link set va down
	rping_fails ADDR_ERROR '-[0-9]+' -a "$ADDR_B"
}

# Each of two VRFs has a cable with 192.0.2.1 at one end and 192.0.2.2 at the other.
test_same_address_in_two_vrfs() {
	local vrf n=0 lines=() red_server

	keel_only "the in-tree stack takes the first owner of an address"
	for vrf in red blue; do
		n=$((n + 1))
		lines+=("link add $vrf up type vrf table 1${n}0"
			"link add ${vrf}1 address 02:00:00:00:0$n:01 type veth
				peer name ${vrf}2 address 02:00:00:00:0$n:02"
			"link set ${vrf}1 master $vrf up" "link set ${vrf}2 master $vrf up"
			"addr add 192.0.2.1/24 dev ${vrf}1" "addr add 192.0.2.2/24 dev ${vrf}2")
	done
	ip_at a "${lines[@]//$'\n'/}"
	printf 'link add r%s type rxe netdev %s\n' {red,blue}{1,2}{,} | rdma -b -
	wait_for link_running a blue1

	# Both listen on one address and port, and the later one is called first.
	set_ends rred1 rred2 192.0.2.1 192.0.2.2 '' ''
	VRF_B=red rping_server "$ADDR_B"
	red_server=$SERVER
	VRF_A=blue VRF_B=blue DEV_A=rblue1 DEV_B=rblue2 connects same_host 02:00:00:00:02:02
	expect_eq "red's requests" "$(counter rred2 cm_rcvd_msgs)" 0
	VRF_A=red resolves '192.0.2.2 from 192.0.2.1' device=rred1 mac=02:00:00:00:01:02
	SERVER=$red_server VRF_A=red rping_client -I 192.0.2.1

	# Outside both, the address alone does not say which is meant.
	resolves '192.0.2.2 from 192.0.2.1' failed_step=source errno=99
	ip addr del 192.0.2.1/24 dev red1
	resolves '192.0.2.2 from 192.0.2.1' vrf=blue mac=02:00:00:00:02:02
}

test_namespaces() {
	local mac

	keel_only "rxe works only in the initial namespace"
	topo_pair
	mac=$(mac_of b vb)
	connects_unbound neighbour "$mac" netdev=va via=
	over_ipv6 connects_unbound neighbour "$mac"

	ip_at a 'addr add fe80::a/64 dev va'
	ip_at b 'addr add fe80::b/64 dev vb'
	resolves 'fe80::b%va from fe80::a' kind=neighbour "mac=$mac" src=fe80::a
	rping_server fe80::b%vb
	ADDR_B=fe80::b%va rping_client
}

#   namespace a               namespace r, a router              namespace b
#   va  192.0.2.1     <-->  192.0.2.254     198.51.100.254  <-->  vb  198.51.100.2
#   wa  203.0.113.1   <-->  203.0.113.254
test_gateways() {
	keel_only "rxe works only in the initial namespace"
	ip_at a 'netns add a' 'netns add b' 'netns add r' \
		'link add va netns a type veth peer name r1 netns r address 02:00:00:00:fe:01' \
		'link add vb netns b type veth peer name r2 netns r' \
		'link add wa netns a address 02:00:00:00:00:1a type veth peer name r3 netns r'
	NS_A=r ip_at a 'link set r1 up' 'link set r2 up' 'link set r3 up' \
		'addr add 192.0.2.254/24 dev r1' 'addr add 198.51.100.254/24 dev r2' \
		'addr add 203.0.113.254/24 dev r3' 'addr add 2001:db8::fe/64 dev r1' \
		'addr add 2001:db8:2::fe/64 dev r2'
	ip netns exec r sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	NS_A=a NS_B=b
	set_ends ra rb 192.0.2.1 198.51.100.2 2001:db8::1 2001:db8:2::2
	link_up va vb
	ip_at a 'link set wa up' 'addr add 203.0.113.1/24 dev wa' \
		'route add default via 192.0.2.254' 'route add ::/0 via 2001:db8::fe'
	ip_at b 'route add default via 198.51.100.254' 'route add ::/0 via 2001:db8:2::fe'
	add_device a ra va
	add_device a rw wa
	add_device b rb vb
	connects_unbound gateway 02:00:00:00:fe:01 via=192.0.2.254
	over_ipv6 connects_unbound gateway 02:00:00:00:fe:01 via=2001:db8::fe

	# No cable joins va and wa, so rules send what they have for each other to the router.
	NS_B=a DEV_B=rw ADDR_B=203.0.113.1
	resolves "$ADDR_B from $ADDR_A" kind=same_host mac=02:00:00:00:00:1a
	ip_at a 'rule add pref 100 table local' 'rule del pref 0' \
		"rule add pref 10 from $ADDR_A to $ADDR_B table 10" \
		"rule add pref 11 from $ADDR_B to $ADDR_A table 11" \
		'route add default via 192.0.2.254 table 10' 'route add default via 203.0.113.254 table 11'
	connects gateway 02:00:00:00:fe:01 via=192.0.2.254
}

# va and wa, which has 192.0.2.3, are plugged into one bridge in b. The first route is va's.
test_one_subnet() {
	local mac=02:00:00:00:00:0b before

	keel_only "rxe works only in the initial namespace"
	net_pair
	ip_at a 'link add wa type veth peer name wb netns b'
	ip_at b "link add br0 address $mac type bridge" 'link set vb master br0 up' \
		'link set wb master br0 up'
	link_up va br0
	ip_at a 'addr add 192.0.2.3/24 dev wa' 'addr add 2001:db8::3/64 dev wa' 'link set wa up'
	wait_for link_running b wb
	add_device a ra va
	add_device a rw wa
	add_device b rb br0

	resolves "$ADDR_B" device=ra netdev=va "mac=$mac"
	resolves "$ADDR6_B from 2001:db8::3" device=rw netdev=wa "mac=$mac"
	before=$(counter ra sent_pkts)
	DEV_A=rw ADDR_A=192.0.2.3 connects neighbour $mac netdev=wa
	expect_eq "what the other NIC sent" "$(counter ra sent_pkts)" "$before"

	# Either NIC answers ARP for both addresses. A caller that believed the wrong one is corrected.
	ip_at b "neigh replace 192.0.2.3 lladdr $(mac_of a va) dev br0 nud reachable"
	NS_A=b NS_B=a DEV_A=rb DEV_B=rw ADDR_B=192.0.2.3 rping_ends
	expect_gt drop_wrong_interface "$(counter rw drop_wrong_interface)" 0
}

# refused DST STEP ERRNO WORDS: keelctl, the event and the record must all tell the same story.
refused() {
	resolves "$1" "failed_step=$2" "errno=$3" kind= mac=
	expect_match "$ANSWER" "\"reason\":\"[^\"]*$4"
	rping_fails ADDR_ERROR "-$3" -a "$1"
	ANSWER=$(keelctl -j why pid "$CLIENT")
	expect_members "$ANSWER" "pid=$CLIENT" uid=0 "errno=$3"
	expect_match "$ANSWER" "\"reason\":\"[^\"]*$4"
}

test_errors() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) theirs

	topo_two_nics
	ip_at a 'link add d0 up type dummy' 'addr add 198.51.100.1/24 dev d0'
	echo 50 | tee /proc/sys/net/ipv4/neigh/v[ab]/retrans_time_ms >/dev/null
	refused 198.18.0.1 route 101 'no route'
	refused 192.0.2.99 neighbour 113 '192.0.2.99 does not answer'
	refused 198.51.100.2 device 19 d0
	refused 192.0.2.255 route 22 broadcast
	resolves '192.0.2.255 from 192.0.2.1' failed_step=route errno=22 device=ra
	resolves '198.18.0.1 from 192.0.2.1' failed_step=neighbour errno=113 device=ra
	resolves '192.0.2.2 from 192.0.2.77' failed_step=source errno=99 device=

	not "${nobody[@]}" rping -c -a 198.18.0.2
	theirs=$("${nobody[@]}" keelctl why)
	expect_match "${theirs##*$'\n'}" \
		'^[0-9.]+ s ago, pid [0-9]+, uid 65534: .*198.18.0.2.* \(Network is unreachable\)$'
	[[ $theirs != *'uid 0:'* ]] || fail "a user sees root's refusals: $theirs"
	expect_match "$(keelctl why)" 'uid 0: .*192.0.2.255.*uid 65534: .*198.18.0.2'
}
