# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Networks to test on. Each has two ends, a (the client) and b (the server), and sets
#
#   NS_A, NS_B        the namespace of each end; empty for the initial one
#   VRF_A, VRF_B      its VRF, if it has one
#   DEV_A, DEV_B      its RDMA device
#   ADDR_A, ADDR_B    its address: IPv4 until use_ipv6 is called
#
# The runner takes the network down after each test.

# shellcheck disable=SC2034
NS_A='' NS_B='' VRF_A='' VRF_B=''

# "ip netns exec" says with status 1 that a program is missing, which would pass for a refusal.
need_program() {
	[[ $1 == */* ]] || command -v "$1" >/dev/null || command_not_found_handle "$1"
}

# a COMMAND..., b COMMAND...: run a program at that end.
a() {
	echo "a\$ $*" >&2
	need_program "$1" || return
	${NS_A:+ip netns exec $NS_A} "$@"
}

b() {
	echo "b\$ $*" >&2
	need_program "$1" || return
	${NS_B:+ip netns exec $NS_B} "$@"
}

# spawn a|b COMMAND...: start a program in the background; $! is the program itself.
spawn() {
	local ns=NS_${1^}

	echo "$1\$ ${*:2} &" >&2
	need_program "$2" || return
	${!ns:+ip netns exec ${!ns}} "${@:2}" &
}

# within a|b FUNCTION ARGUMENT...: call a function of this library at that end.
within() {
	"$1" bash -c '. /keel/tests/lib/lib.sh && "$@"' - "${@:2}"
}

# ip_at a|b LINE...: run lines of ip(8) at that end, in one process.
ip_at() {
	local ns=NS_${1^} IFS=$'\n'

	printf '%s\n' "${*:2}" | ip ${!ns:+-n} ${!ns:+"${!ns}"} -batch -
}

# set_ends DEV_A DEV_B ADDR_A ADDR_B ADDR6_A ADDR6_B
set_ends() {
	DEV_A=$1 DEV_B=$2 ADDR_A=$3 ADDR_B=$4 ADDR6_A=$5 ADDR6_B=$6 TCP_ADDR=$4
}

use_ipv6() {
	ADDR_A=$ADDR6_A ADDR_B=$ADDR6_B
}

swap_ends() {
	local pair

	for pair in NS DEV ADDR ADDR6; do
		eval "read -r ${pair}_A ${pair}_B <<<\"\${${pair}_B:--} \${${pair}_A:--}\""
	done
	# shellcheck disable=SC2034
	NS_A=${NS_A#-} NS_B=${NS_B#-} TCP_ADDR=$ADDR_B
}

# add_device a|b NAME NETDEV
add_device() {
	"$1" rdma link add "$2" type "${LINK_TYPE-rxe}" netdev "$3"

	# Keel's GIDs are there when the command returns; the in-tree stack's come later.
	[[ $STACK == keel || ${LINK_TYPE-} == siw ]] || wait_for gid_index "$2" 'fe80:*' >/dev/null
}

# Both ends on the device r0, over the dummy interface d0 with 192.0.2.1 and 2001:db8::1.
topo_single() {
	ip_at a 'link add d0 type dummy' 'addr add 192.0.2.1/24 dev d0' \
		'addr add 2001:db8::1/64 dev d0' 'link set d0 up'
	add_device a r0 d0
	set_ends r0 r0 192.0.2.1 192.0.2.1 2001:db8::1 2001:db8::1
}

# Both ends on the device r0, over lo.
topo_lo() {
	keel_only "rxe does not work on lo"
	add_device a r0 lo
	set_ends r0 r0 127.0.0.1 127.0.0.1 ::1 ::1
}

# hasten_orphans NAMESPACE: a TCP socket that loses its link would keep that alive for a minute.
hasten_orphans() {
	nsenter --net="/run/netns/$1" sysctl -qw net.ipv4.tcp_{orphan_retries,fin_timeout}=1
}

#   namespace a                    namespace b
#   va  192.0.2.1    <-- veth -->  vb  192.0.2.2
#       2001:db8::1                    2001:db8::2
#
# On 6.12 rxe listens only in the initial namespace, so for it both ends stay there.
# "net_pair flat" does the same for Keel.
net_pair() {
	if [[ $STACK == intree || ${1-} == flat ]]; then
		ip link add va type veth peer name vb
		echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
	else
		ip_at a 'netns add a' 'netns add b' 'link add va netns a type veth peer name vb netns b'
		NS_A=a NS_B=b
		hasten_orphans a
		hasten_orphans b
	fi
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
}

# link_up NETDEV_A NETDEV_B: give two interfaces the addresses of the ends.
link_up() {
	ip_at a 'link set lo up' "addr add $ADDR_A/24 dev $1" "addr add $ADDR6_A/64 dev $1" \
		"link set $1 up"
	ip_at b 'link set lo up' "addr add $ADDR_B/24 dev $2" "addr add $ADDR6_B/64 dev $2" \
		"link set $2 up"
	wait_for link_running a "$1"
	wait_for link_running b "$2"
}

# link_running a|b NETDEV: the kernel acts on a new carrier a little later.
link_running() {
	[[ $(ip_at "$1" "link show dev $2") == *'state UP'* ]]
}

# topo_pair [flat]: net_pair, with the device ra on va and rb on vb.
topo_pair() {
	net_pair "$@"
	link_up va vb
	add_device a ra va
	add_device b rb vb
}

# topo_two_nics [VRF_A VRF_B]: the pair of topo_pair as two NICs of one host, with no sysctl
# changed. Their MACs are MAC_A and MAC_B.
topo_two_nics() {
	local lines=()

	keel_only "the in-tree stack does not connect two NICs of a host"
	VRF_A=${1-} VRF_B=${2-} MAC_A=02:00:00:00:00:0a MAC_B=02:00:00:00:00:0b
	[[ -z $VRF_A ]] || lines=("link add $1 up type vrf table 110" "link set va master $1"
		"link add $2 up type vrf table 120" "link set vb master $2")
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
	ip_at a "link add va address $MAC_A type veth peer name vb address $MAC_B" "${lines[@]}"
	link_up va vb
	add_device a ra va
	add_device b rb vb
}

# topo_upper vlan|macvlan parent|upper: the ends are 198.51.100.1 and .2 on ua and ub,
# which sit on va and vb. The second word says which of them carry the devices.
topo_upper() {
	local type='macvlan mode bridge' on=v

	[[ $1 == macvlan ]] || type='vlan id 40'
	[[ $2 == parent ]] || on=u
	net_pair
	link_up va vb
	# Or a parent would answer ARP for its macvlan, whose packets would then miss it.
	a sysctl -qw net.ipv4.conf.va.arp_ignore=1
	b sysctl -qw net.ipv4.conf.vb.arp_ignore=1
	ip_at a "link add link va name ua type $type"
	ip_at b "link add link vb name ub type $type"
	set_ends ra rb 198.51.100.1 198.51.100.2 2001:db8:40::1 2001:db8:40::2
	link_up ua ub
	add_device a ra ${on}a
	add_device b rb ${on}b
}

# Show each device in one namespace only. The mode cannot change while a second
# namespace exists, and those of earlier tests take a while to die.
use_exclusive_mode() {
	defer wait_for rdma system set netns shared
	wait_for rdma system set netns exclusive
}

# netem PARAMETER...: impair both directions of the veth pair.
netem() {
	a tc qdisc replace dev va root netem "$@"
	b tc qdisc replace dev vb root netem "$@"
}

# gid_of ADDRESS: print an address as sysfs prints a GID.
gid_of() {
	local groups=() head tail gid i

	if [[ $1 == *.* ]]; then
		# shellcheck disable=SC2086
		printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x\n' ${1//./ }
		return
	fi
	IFS=: read -ra head <<<"${1%%::*}"
	IFS=: read -ra tail <<<"${1#*::}"
	[[ $1 == *::* ]] || tail=()
	for ((i = ${#head[@]} + ${#tail[@]}; i < 8; i++)); do groups+=(0); done
	groups=("${head[@]}" "${groups[@]}" "${tail[@]}")
	printf -v gid '%04x:' "${groups[@]/#/0x}"
	echo "${gid%:}"
}

# gid_index DEVICE ADDRESS|PATTERN: print the index of an address; fail if it has none.
# A card lists each for both versions of RoCE, and ROCE_VERSION=1 chooses the older.
gid_index() {
	local dir=/sys/class/infiniband/$1/ports/1/gids want=$2 gid i

	[[ $want == *'*' ]] || want=$(gid_of "$2")
	for ((i = 0; i < 64; i++)); do
		{ read -r gid <"$dir/$i"; } 2>/dev/null || continue
		# shellcheck disable=SC2053
		[[ $gid == $want ]] || continue

		[[ -z $CARD ]] || file_has "${dir%s}_attrs/types/$i" "v${ROCE_VERSION-2}" || continue
		echo $i
		return
	done
	return 1
}

# counter DEVICE NAME: print a counter of the port.
counter() {
	local dir=/sys/class/infiniband/$1/ports/1/hw_counters

	# The in-tree core would serve a value up to 10 ms old.
	[[ ! -w $dir/lifespan ]] || echo 0 >"$dir/lifespan"
	echo "$(<"$dir/$2")"
}

# has_device NAME
has_device() {
	[[ -e /sys/class/infiniband/$1 ]]
}

# node_guid DEVICE
node_guid() {
	echo "$(<"/sys/class/infiniband/$1/node_guid")"
}

# expect_distinct_guids COUNT: there are that many devices, and each has a GUID of its own.
expect_distinct_guids() {
	expect_eq 'the number of GUIDs' "$(sort -u /sys/class/infiniband/*/node_guid | wc -l)" "$1"
}

# resources [DEVICE]: print how many objects of each type there are, on one line per device.
resources() {
	rdma resource show "$@"
}
