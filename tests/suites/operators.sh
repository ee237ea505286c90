# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a host's operators use: rdma.max, rdma_cm's defaults in configfs, monitoring, and umad.

in_brief umad.removal
in_full_only class.none

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh
# shellcheck source=tests/lib/operators.sh
. /keel/tests/lib/operators.sh

CGROUPS=/sys/fs/cgroup/operators

# The devices r0 and r1, and a parent for the test's cgroups.
topo_cgroups() {
	keel_only "the in-tree stack crashes Linux 6.12"
	topo_single
	rdma link add r1 type siw netdev d0
	mkdir $CGROUPS
	echo +rdma >$CGROUPS/cgroup.subtree_control
}

# limit GROUP...: make each, with a limit on both devices.
limit() {
	local group

	mkdir "$@"
	for group; do
		echo 'r0 hca_handle=1' >"$group/rdma.max"
		echo 'r1 hca_handle=1' >"$group/rdma.max"
	done
}

# dying COUNT: so many removed cgroups are still there.
dying() {
	file_has $CGROUPS/cgroup.stat "nr_dying_subsys_rdma $1"$'($|\n)'
}

# New cgroups take the memory of the old, so that a kernel without KASAN notices a write too.
reuse_memory() {
	mkdir $CGROUPS/new{1..40}
}

# opens GROUP DEVICE
opens() (
	echo $BASHPID >"$1/cgroup.procs"
	exec ibv_devinfo -d "$2" >/dev/null
)

# removed_with_limit COMMAND...: the command takes the devices away.
removed_with_limit() {
	topo_cgroups
	limit $CGROUPS/old{1..20} $CGROUPS/kept
	rmdir $CGROUPS/old*
	wait_for dying 0
	reuse_memory

	# Pools come and go beside those that were left.
	opens $CGROUPS/new1 r0
	echo 'r0 hca_handle=0' >$CGROUPS/kept/rdma.max
	not opens $CGROUPS/kept r0
	"$@"
	expect_eq 'the limits that are left' "$(<$CGROUPS/kept/rdma.max)" ''
}

delete_in_turn() {
	echo 'r1 hca_handle=0' >$CGROUPS/kept/rdma.max
	rdma link delete r0
	not opens $CGROUPS/kept r1
	opens $CGROUPS/new1 r1
	rdma link delete r1
}

add_test cgroup.delete removed_with_limit delete_in_turn
add_test cgroup.unload removed_with_limit unload_stack

# A cgroup also loses its rdma part when its parent stops handing the controller down.
controller_disabled() {
	topo_cgroups
	limit $CGROUPS/old{1..20}
	echo -rdma >$CGROUPS/cgroup.subtree_control
	wait_for dying 0
	echo +rdma >$CGROUPS/cgroup.subtree_control
	reuse_memory
	rdma link delete r0
	rdma link delete r1
}

# A removed cgroup lasts while it has a charge on r1, and uses its list after r0 has gone.
removed_with_charge() {
	topo_cgroups
	limit $CGROUPS/old
	echo $BASHPID >$CGROUPS/old/cgroup.procs
	watch_events a r1
	echo $BASHPID >"$TEST_CGROUP/cgroup.procs"
	echo "$WATCHER" >"$TEST_CGROUP/cgroup.procs"
	rmdir $CGROUPS/old
	wait_for dying 1
	rdma link delete r0
	expect_match "$(<$CGROUPS/rdma.current)" '^r1 hca_handle=1 '
	slay "$WATCHER"
	wait_for dying 0
	expect_match "$(<$CGROUPS/rdma.current)" '^r1 hca_handle=0 '
	reuse_memory
	rdma link delete r1
}

churn_cgroups() {
	local group

	until [[ -e /tmp/stop ]]; do
		mkdir $CGROUPS/churn{1..10}
		for group in "$CGROUPS"/churn*; do
			echo 'r0 hca_object=9' 2>/dev/null >"$group/rdma.max" || true
			echo 'r1 hca_object=9' >"$group/rdma.max"
		done
		rmdir $CGROUPS/churn*
	done
}

# The device that stays takes every limit, while the other comes and goes.
removed_meanwhile() {
	local churner

	topo_cgroups
	rm -f /tmp/stop
	churn_cgroups &
	churner=$!
	for _ in {1..8}; do
		rdma link delete r0
		rdma link add r0 type rxe netdev d0
	done
	: >/tmp/stop
	reap $churner
	wait_for dying 0
}

add_test cgroup.disabled controller_disabled
add_test cgroup.charged removed_with_charge
add_test cgroup.meanwhile removed_meanwhile

# expect_why WORDS
expect_why() {
	[[ $STACK != keel ]] || expect_match "$(keelctl why)" "$1"
}

test_configfs() {
	local port=$RDMA_CM/r0/ports/1 long=a_name_of_more_than_twenty_bytes value

	topo_single
	expect_eq 'the first class' "$(cm_setting r0 default_roce_tos)" 0
	expect_eq 'the class' "$(cm_setting r0 default_roce_tos 0x6a)" 106
	expect_eq 'the mode' "$(cm_setting r0 default_roce_mode 'RoCE v2')" 'RoCE v2'
	not cm_setting r0 default_roce_mode 'IB/RoCE v1'
	expect_why 'the mode of r0 can be only "RoCE v2"'
	for value in 256 -1 fast ''; do
		not cm_setting r0 default_roce_tos "$value"
	done
	not mkdir $RDMA_CM/absent

	# The value goes with the device, and a directory with the name.
	mkdir $RDMA_CM/r0
	defer rmdir $RDMA_CM/r0
	expect_eq 'the class that was kept' "$(<$port/default_roce_tos)" 106
	rdma dev set r0 name $long
	expect_eq 'the class after renaming' "$(cm_setting $long default_roce_tos)" 106
	not cat $port/default_roce_tos
	rdma link delete $long
	add_device a r0 d0
	expect_eq 'the class of a new device' "$(<$port/default_roce_tos)" 0
}

# classes_of CLASS_FROM_A CLASS_FROM_B COMMAND...
classes_of() {
	start_capture b vb 'udp port 4791 or tcp'
	"${@:3}"
	expect_classes "$1" "$2"
}

# both PROGRAM [CLIENT-OPTION...]
both() {
	cm_server "$1" -C 5
	cm_client "$1" -C 5 -s "$ADDR_B" "${@:2}"
	finish_both
}

# The side that connects chooses the class, and the other answers in it.
default_class() {
	keel_only "rxe works only in the initial namespace; the cards' suites have the control"
	topo_pair
	cm_setting rb default_roce_tos 32
	classes_of 0 0 rping_ends
	cm_setting ra default_roce_tos 106
	classes_of 104 104 rping_ends
	classes_of 64 64 both ucmatose -t 64
	classes_of 104 104 both udaddy
	use_ipv6
	classes_of 104 104 rping_ends
}

# As in-tree, neither a group nor iWARP takes the default.
no_default_class() {
	iwarp_on topo_pair
	expect_eq 'the mode' "$(cm_setting ra default_roce_mode)" 'IB/RoCE v1'
	cm_setting ra default_roce_tos 106
	classes_of 0 0 rping_ends

	a rdma link add roce type rxe netdev va
	cm_setting roce default_roce_tos 106
	start_capture b vb 'udp port 4791'
	a mckey -m 233.252.0.1 -b "$ADDR_A" -C 5 -s
	wait_for captured 5 'dst 233.252.0.1'
	expect_eq "the group's classes" "$(classes_from "$ADDR_A")" 0
	expect_eq 'multicast packets' "$(port_counter roce multicast_xmit_packets)" 5
	expect_eq 'unicast packets' "$(port_counter roce unicast_xmit_packets)" 0
}

add_test class.default default_class
add_test class.none no_default_class

# nft_count a|b: count the RoCE packets that come to that end, and their bytes from IP on.
nft_count() {
	"$1" nft 'table inet roce { chain in { type filter hook prerouting priority raw;
		udp dport 4791 counter; }; }'
}

# expect_counted a|b SENDER RECEIVER: the exporter has what nftables counted at that end.
expect_counted() {
	local packets octets

	[[ $("$1" nft list table inet roce) =~ packets\ ([0-9]+)\ bytes\ ([0-9]+) ]]
	packets=${BASH_REMATCH[1]} octets=$(((BASH_REMATCH[2] + 14 * BASH_REMATCH[1]) & ~3))
	expect_gt 'the packets' "$packets" 20
	expect_eq 'packets sent' "$(metric "$2" port_packets_transmitted_total)" "$packets"
	expect_eq 'packets received' "$(metric "$3" unicast_packets_received_total)" "$packets"
	expect_eq 'bytes sent' "$(metric "$2" port_data_transmitted_bytes_total)" $octets
	expect_eq 'bytes received' "$(metric "$3" port_data_received_bytes_total)" $octets
}

test_exporter() {
	local sent

	keel_only "the exporter reports neither rxe nor siw"
	topo_pair
	# nftables counts a batch as one packet.
	ip_at a 'link set va gso_max_segs 1'
	ip_at b 'link set vb gso_max_segs 1'
	nft_count a
	nft_count b
	pingpong rc -s 3001
	LINK_TYPE=siw add_device a ia va
	LINK_TYPE=siw add_device b ib vb
	scrape
	expect_identity ra '' keel_roce 0
	expect_match "$(</tmp/metrics)" 'device="ia",firmware_version="",hca_type="keel_iwarp"'
	expect_eq 'the state of ia' "$(metric ia state_id)" 4
	expect_counted b ra rb
	expect_counted a rb ra
	expect_match "$(ibstatus ra)" 'state:.*ACTIVE.*link_layer:.*Ethernet'

	# Five times, 60,000 bytes are read from the client and written back, with some headers.
	rdma link delete ra
	rdma link delete rb
	rping_server "$ADDR_B" -S 60000
	rping_client -S 60000 >/dev/null
	sent=$((4 * $(port_counter ia port_xmit_data)))
	((sent > 300000 && sent < 310000)) || fail "iWARP counted $sent bytes"
	expect_eq 'what came' $((4 * $(port_counter ib port_rcv_data))) $sent

	expect_eq link_downed "$(port_counter ia link_downed)" 0
	ip_at a 'link set va down'
	wait_for file_has /sys/class/infiniband/ia/ports/1/counters/link_downed '^1$'
}

test_lifespan() {
	local dir=/sys/class/infiniband/ra/ports/1/hw_counters before start

	topo_pair
	not eval "echo 10001 >$dir/lifespan"
	not eval "echo soon >$dir/lifespan"
	echo 10000 >$dir/lifespan
	expect_eq lifespan "$(<$dir/lifespan)" 10000
	start=$SECONDS before=$(<$dir/sent_pkts)
	pingpong rc
	[[ $(<$dir/sent_pkts) == "$before" ]] || ((SECONDS - start >= 9)) ||
		fail 'the counters were read again within their lifespan'
	echo 0 >$dir/lifespan
	expect_gt 'a fresh reading' "$(<$dir/sent_pkts)" "$before"
}

# umad_of DEVICE: print the name of its node, as the Kubernetes plugins find it.
umad_of() {
	local dir

	for dir in /sys/class/infiniband_mad/umad*; do
		[[ -e $dir && $(<"$dir/ibdev") == "$1" ]] && echo "${dir##*/}" && return
	done
}

umad_traffic() {
	topo_pair
	prepare_umad
	between_ends umad "$UMAD_CASES"
	[[ $STACK == keel ]] || return 0
	use_ipv6
	between_ends umad '@(ask_and_answer|kernel_rmpp|other_namespace|many_awaiting)'
}

umad_node() {
	local node

	load_intree ib_umad
	use_exclusive_mode
	topo_single
	node=$(umad_of r0)
	expect_eq abi_version "$(</sys/class/infiniband_mad/abi_version)" 5
	expect_eq port "$(<"/sys/class/infiniband_mad/$node/port")" 1
	rdma dev set r0 name fresh
	expect_eq 'the node after renaming' "$(umad_of fresh)" "$node"
	: <"/dev/infiniband/$node"
	not unshare --net bash -c ": </dev/infiniband/$node"

	# On either stack, perfquery needs subnet management, and ibping's client a LID.
	not perfquery -C fresh
	expect_why 'fresh is on Ethernet, which has no QP 0'
	spawn a ibping -C fresh -S
	wait_for file_has /proc/$!/wchan poll
	expect_match "$(ibping -C fresh -c 1 1 2>&1 || true)" '1 packets transmitted, 0 received'
	expect_why 'Ethernet has no LIDs'

	[[ $STACK == keel ]] || return 0
	rdma link add s0 type siw netdev d0
	not umad_of s0
}

umad_removal() {
	topo_single
	prepare_umad
	on_one_device umad '@(ask_and_answer|retries_and_timeout|registration|device_deleted)'
}

add_test umad.traffic umad_traffic
add_test umad.node umad_node
add_test umad.removal umad_removal
