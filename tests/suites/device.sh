# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A device as ibv_devinfo, sysfs and /dev show it, and the modules behind it.

in_brief gids_follow_addresses

SYS=/sys/class/infiniband/r0

# expect_file PATH-BELOW-THE-DEVICE TEXT
expect_file() {
	expect_eq "$1" "$(<"$SYS/$1")" "$2"
}

port_is() {
	file_has $SYS/ports/1/state "$1"
}

mtu_is() {
	[[ $(ibv_devinfo -d r0) =~ active_mtu:[[:space:]]+$1\  ]]
}

# A device on an interface whose MAC, and so whose GUID and first GID, are known.
known_device() {
	ip_at a 'link add d0 address 02:11:22:33:44:55 type dummy' \
		'addr add 192.0.2.1/24 dev d0' 'addr add 2001:db8::1/64 dev d0' 'link set d0 up'
	add_device a r0 d0
}

test_devinfo() {
	local info field

	known_device
	expect_match "$(ibv_devices)" 'r0[[:space:]]+001122fffe334455'
	info=$(ibv_devinfo -v -d r0)
	for field in 'hca_id: r0' 'transport: InfiniBand' 'node_guid: 0011:22ff:fe33:4455' \
		'phys_port_cnt: 1' 'atomic_cap: ATOMIC_(HCA|GLOB)' 'state: PORT_ACTIVE' \
		'max_mtu: 4096' 'active_mtu: 1024' 'link_layer: Ethernet' 'phys_state: LINK_UP' \
		'::ffff:192.0.2.1, RoCE.v2' '2001:db8::1, RoCE.v2'; do
		expect_match "$info" "${field// /[[:space:]]+}"
	done
}

test_sysfs() {
	local address index verbs

	known_device
	expect_file node_type '1: CA'
	expect_file node_guid 0011:22ff:fe33:4455
	expect_file parent d0
	expect_file ports/1/state '4: ACTIVE'
	expect_file ports/1/phys_state '5: LinkUp'
	expect_file ports/1/link_layer Ethernet
	expect_file ports/1/pkeys/0 0xffff
	expect_match "$(<$SYS/ports/1/rate)" '^[0-9.]+ Gb/sec \('
	expect_eq sent_pkts "$(counter r0 sent_pkts)" 0

	expect_eq 'index of the link-local GID' "$(gid_index r0 fe80::11:22ff:fe33:4455)" 0
	for address in 192.0.2.1 2001:db8::1; do
		index=$(gid_index r0 $address)
		expect_file "ports/1/gid_attrs/types/$index" 'RoCE v2'
		expect_file "ports/1/gid_attrs/ndevs/$index" d0
	done

	verbs=(/sys/class/infiniband_verbs/uverbs*)
	expect_eq 'uverbs ABI' "$(</sys/class/infiniband_verbs/abi_version)" 6
	expect_eq ibdev "$(<"${verbs[0]}/ibdev")" r0
	expect_eq node "$(stat -c '%F %a %Hr:%Lr' "/dev/infiniband/${verbs[0]##*/}")" \
		"character special file 666 $(<"${verbs[0]}/dev")"
}

# Every interface here has the MAC of d0.
test_guids_differ() {
	local uppers=(vlan1 vlan2 member bond ipvlan) name guids

	keel_only "rxe and siw make the same GUID from the same MAC"
	known_device
	ip_at a 'link add link d0 name vlan1 type vlan id 1' 'link add link d0 name vlan2 type vlan id 2' \
		'link add member address 02:11:22:33:44:55 type dummy' 'link add bond type bond' \
		'link set member master bond' 'netns add a' 'netns add b' \
		'link add d1 netns a address 02:11:22:33:44:55 type dummy' \
		'link add d1 netns b address 02:11:22:33:44:55 type dummy'
	ip link add link d0 name ipvlan type ipvlan
	for name in "${uppers[@]}"; do
		add_device a "r$name" "$name"
	done
	LINK_TYPE=siw add_device a i0 d0
	NS_A=a add_device a ra d1
	NS_A=b add_device a rb d1
	expect_distinct_guids $((${#uppers[@]} + 4))
	expect_file node_guid 0011:22ff:fe33:4455
	expect_eq 'the GUIDs without the whole MAC' \
		"$(grep -Lx '0011:22..:..33:4455' /sys/class/infiniband/*/node_guid || true)" ''

	# The order in which the later ones are added does not matter.
	guids=$(node_guid rvlan1; node_guid rvlan2; node_guid i0)
	for name in rvlan1 rvlan2 i0; do
		rdma link delete $name
	done
	LINK_TYPE=siw add_device a i0 d0
	add_device a rvlan2 vlan2
	add_device a rvlan1 vlan1
	expect_eq 'the GUIDs' "$(node_guid rvlan1; node_guid rvlan2; node_guid i0)" "$guids"
}

test_port_follows_netdev() {
	topo_single
	watch_events a r0
	ip link set d0 down
	wait_for port_is DOWN
	wait_for file_has /tmp/events IBV_EVENT_PORT_ERR
	ip link set d0 mtu 9000 up
	wait_for port_is ACTIVE
	wait_for file_has /tmp/events IBV_EVENT_PORT_ACTIVE
	wait_for mtu_is 4096
	pingpong rc -m 4096 -s 20000
}

# The in-tree stack passes this too, and so the two agree on every link.
test_mtu_steps() {
	local mtu

	topo_single
	for mtu in 512 1024 2048 4096; do
		ip link set d0 mtu $((mtu + 95))
		wait_for mtu_is $((mtu / 2))
		ip link set d0 mtu $((mtu + 96))
		wait_for mtu_is $mtu
	done
}

test_rate_follows_link() {
	keel_only "rxe has a table of rates of its own"
	ip link add va type veth peer name vb
	add_device a r0 va
	expect_file ports/1/rate '2.5 Gb/sec (1X SDR)'
	ip_at a 'link set vb up' 'link set va up'
	expect_file ports/1/rate '10 Gb/sec (1X QDR)'
}

test_gids_follow_addresses() {
	local index

	topo_single
	ip_at a 'link add link d0 name d0.40 type vlan id 40' 'link set d0.40 up' \
		'addr add 198.51.100.1/24 dev d0.40' 'addr add 2001:db8::7/64 dev d0'
	wait_for gid_index r0 2001:db8::7
	index=$(wait_for gid_index r0 198.51.100.1)
	expect_file "ports/1/gid_attrs/ndevs/$index" d0.40

	ip_at a 'link delete d0.40' 'addr delete 2001:db8::7/64 dev d0'
	wait_until_not gid_index r0 198.51.100.1
	wait_until_not gid_index r0 2001:db8::7
	gid_index r0 192.0.2.1

	ip_at a 'link add br0 type bridge' 'addr add 198.51.100.9/24 dev br0' 'link set d0 master br0'
	wait_for gid_index r0 198.51.100.9
}

# The runner repeats the last check after every test.
test_no_intree_module_loads() {
	keel_only "this is the in-tree stack"
	topo_single
	pingpong rc
	not rdma link add s0 type mlx4 netdev d0
	check_no_intree_modules
}

test_refuses_beside_intree_core() {
	keel_only "this is the in-tree stack"
	[[ $KERNEL != debug ]] || skip "the test kernel has no ib_core"
	unload_stack
	modprobe ib_core
	not load_stack
	rmmod ib_core
	expect_match "$(dmesg)" 'unload ib_core first'
}

test_unload_with_devices() {
	keel_only "rxe's devices are not this suite's business"
	topo_pair
	pingpong rc
	unload_stack
	no_devices
	load_stack
	add_device a ra va
	add_device b rb vb
	pingpong rc
}
