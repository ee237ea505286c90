# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Faults that users of other RDMA stacks have met.

in_brief delete_netdev.busy
in_full_only '*.idle' index_survives_flap_without_qp delete_namespace.{veth,macvlan}

# GID 0 is made from the MAC, whether or not the interface has that address.
test_gid0_without_address() {
	net_pair
	ip_at a 'link set va addrgenmode none'
	ip_at b 'link set vb addrgenmode none'
	link_up va vb
	add_device a ra va
	add_device b rb vb
	expect_eq 'link-local addresses' "$(a ip -6 addr show dev va scope link)" ''
	pingpong rc

	# It may work or be refused, as long as the client is told.
	spawn b ibv_rc_pingpong -d rb -g 0 -n 20
	wait_listening $! "$PORT"
	spawn a ibv_rc_pingpong -d ra -g 0 -n 20 "$ADDR_B" >/tmp/a.out 2>&1
	wait_for exited $!
	expect_match "$(</tmp/a.out)" "iters in|Failed to modify QP|Failed status|Couldn't read"
}

test_index_survives_flap() {
	keel_only "the in-tree core hands out the lowest free index"
	flap_rounds 3
}

test_index_survives_flap_without_qp() {
	local index

	keel_only "the in-tree core hands out the lowest free index"
	topo_pair
	index=$(gid_index ra "$ADDR_A")
	flap 1
	expect_eq "the index of $ADDR_A" "$(gid_index ra "$ADDR_A")" "$index"
}

# delete_in_use idle|busy COMMAND...: the command removes ra under a stopped process.
delete_in_use() {
	keel_only "the in-tree stack waits for the process"
	topo_pair
	watch_events a ra
	kill -STOP "$WATCHER"
	wait_for stopped "$WATCHER"
	[[ $1 == idle ]] || start_flood

	spawn a "${@:2}"
	reap $!
	wait_until_not has_device ra

	kill -CONT "$WATCHER"
	wait_for file_has /tmp/events IBV_EVENT_DEVICE_FATAL
	slay "$WATCHER"
	[[ $1 == idle ]] || slay "$CLIENT" "$SERVER"

	# The name and the interface are free again.
	[[ $2 == rdma ]] || return 0
	add_device a ra va
	pingpong rc
}

add_test delete_device.idle delete_in_use idle rdma link delete ra
add_test delete_device.busy delete_in_use busy rdma link delete ra
add_test delete_netdev.idle delete_in_use idle ip link delete va
add_test delete_netdev.busy delete_in_use busy ip link delete va

roce_socket_open() {
	[[ $(b ss -Huan sport = :4791) ]]
}

# delete_namespace SET-UP...
delete_namespace() {
	keel_only "rxe works only in the initial namespace"
	"$@"
	expect_match "$(a ibv_devices)" '[[:space:]]ra[[:space:]]'
	rping_ends

	# The veth pair goes only when nothing holds the namespace, and it takes rb along.
	ip netns delete a
	wait_until_not b ip link show vb
	wait_for no_devices
	wait_until_not roce_socket_open
}

exclusive_pair() {
	use_exclusive_mode
	topo_pair
	not has_device ra
	expect_eq 'what a sees' "$(a ls /sys/class/infiniband)" ra
}

add_test delete_namespace.veth delete_namespace topo_pair
add_test delete_namespace.macvlan delete_namespace topo_upper macvlan upper
add_test delete_namespace.exclusive delete_namespace exclusive_pair

NOBODY=(setpriv --reuid nobody --regid nogroup --clear-groups)

# start_write_bw MEMLOCK [OPTION...]: the client is not root.
start_write_bw() {
	start_end b -x ib_write_bw -F -s 1048576 -n 5 "${@:2}"
	# shellcheck disable=SC2046
	spawn a prlimit --memlock="$1" "${NOBODY[@]}" ib_write_bw $(end_options a -x) -F \
		-s 1048576 -n 5 "${@:2}" "$ADDR_B" >/tmp/a.out 2>&1
	CLIENT=$!
}

# client_is_told REASON
client_is_told() {
	not reap "$CLIENT"
	slay "$SERVER"
	expect_match "$("${NOBODY[@]}" keelctl why pid "$CLIENT")" "pid $CLIENT, uid 65534: $1"
}

test_limit_names_itself() {
	keel_only "the in-tree stack gives no reasons"
	topo_pair
	start_write_bw 65536
	client_is_told 'memlock limit is 64 KiB, 0 KiB in use, 2048 KiB asked \(Cannot allocate memory'

	# A PD, a region, a CQ and a QP are all that it needs, so it takes a second QP to fail.
	echo 'ra hca_object=4' >"$TEST_CGROUP/rdma.max"
	start_write_bw 8388608
	finish_both
	start_write_bw 8388608 -q 2
	client_is_told 'no new QP: rdma.max .* hca_object=4 on ra, 4 in use, 1 asked \(Resource temp'
}
