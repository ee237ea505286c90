# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# iproute2's rdma: its view of a workload against the in-tree stack's, and its settings.

needs_peer
in_brief move_to_namespace

# Print everything that rdma says about a fixed set of objects, as one JSON document.
snapshot() {
	local index type

	ip_at a 'link add d0 address 02:11:22:33:44:55 type dummy' \
		'addr add 192.0.2.1/24 dev d0' 'link set d0 up'
	add_device a r0 d0
	set_ends r0 r0 192.0.2.1 192.0.2.1 '' ''
	index=$(gid_index r0 192.0.2.1)
	rdma -j resource show >/tmp/idle.json

	# Servers without a client have made all their objects when they listen.
	spawn a ibv_srq_pingpong -d r0 -g "$index" -p 1001 -q 3 >/dev/null
	wait_listening $! 1001
	spawn a ibv_uc_pingpong -d r0 -g "$index" -p 1002 >/dev/null
	wait_listening $! 1002
	spawn a ibv_ud_pingpong -d r0 -g "$index" -p 1003 >/dev/null
	wait_listening $! 1003
	hold_connection

	{
		echo "{\"idle\": $(</tmp/idle.json)"
		for type in dev link statistic resource; do
			echo ", \"$type\": $(rdma -j -d $type show)"
		done
		for type in qp cq mr pd ctx; do
			echo ", \"$type\": $(rdma -j -d resource show $type)"
		done
		# Debian 12's rdma garbles an SRQ's owner, and neither one has JSON for "system".
		echo ", \"srq\": $(rdma-new -j -d resource show srq)"
		echo ", \"system\": \"$(rdma-new system show)\" }"
	} | jq -S -L /keel/tests/suites 'include "rdmatool"; comparable'
}

test_agrees_with_intree() {
	local reference

	peer snapshot >/tmp/intree.json &
	reference=$!
	snapshot >/tmp/ours.json
	wait $reference
	cat /tmp/ours.json
	expect_eq 'the number of QPs' "$(grep -c '"lqpn": "number"' /tmp/intree.json)" 7
	diff -U8 /tmp/intree.json /tmp/ours.json
}

test_single_objects() {
	local qpn

	topo_single
	hold_connection
	qpn=$(rdma -j resource show qp pid "$CLIENT" | jq '.[0].lqpn')
	expect_match "$(rdma resource show qp link r0/1 lqpn "$qpn")" \
		"^link r0/1 lqpn $qpn rqpn [0-9]+ type RC state RTS [^"$'\n'"]* pid $CLIENT comm ibv_rc_pingpong *$"
	slay "$CLIENT" "$SERVER"
	wait_for no_user_resources
	expect_eq 'the QP of a dead process' "$(rdma resource show qp link r0/1 lqpn "$qpn")" ''
}

test_link_add_refusals() {
	topo_single
	ip link add d1 type dummy
	not rdma link add r0 type rxe netdev d1
	not rdma link add r1 type rxe netdev d0
	not setpriv --reuid 65534 rdma link add r1 type rxe netdev d1
	not setpriv --reuid 65534 rdma link delete r0
	expect_eq 'the list of devices' "$(ls /sys/class/infiniband)" r0
}

test_rename() {
	topo_pair
	not rdma dev set ra name rb
	rdma dev set ra name fresh
	not has_device ra
	expect_match "$(a rdma link show fresh/1)" 'netdev va'
	expect_match "$(cat /sys/class/infiniband_verbs/uverbs*/ibdev)" fresh
	# shellcheck disable=SC2034
	DEV_A=fresh
	pingpong rc
}

test_exclusive_mode() {
	topo_single
	use_exclusive_mode
	expect_match "$(rdma system show)" 'netns exclusive'
	ip netns add other
	expect_eq 'what another namespace sees' "$(ip netns exec other rdma dev show)" ''
	expect_eq 'its sysfs' "$(ip netns exec other ls /sys/class/infiniband)" ''
	expect_match "$(rdma dev show)" 'r0: '
}

test_shared_mode() {
	topo_single
	ip netns add other
	expect_match "$(rdma system show)" 'netns shared'
	expect_match "$(ip netns exec other rdma dev show)" 'r0: '
	expect_match "$(ip netns exec other ibv_devices)" r0
}

test_move_to_namespace() {
	keel_only "rxe cannot be moved"
	topo_single
	use_exclusive_mode
	ip netns add other
	rdma dev set r0 netns other
	expect_eq 'what the first namespace sees' "$(rdma dev show)" ''
	expect_match "$(ip netns exec other rdma dev show)" 'r0: '
	expect_match "$(ip netns exec other ibv_devices)" r0
}

test_monitor() {
	local event

	spawn a stdbuf -oL rdma-new monitor >/tmp/monitor
	# Protocol 20 is NETLINK_RDMA, and bit 3 its notification group.
	wait_for file_has /proc/net/netlink ' 20 +[0-9]+ +00000008 '
	topo_single
	rdma link delete r0
	wait_for file_has /tmp/monitor UNREGISTER
	cat /tmp/monitor
	for event in '\[REGISTER\][[:space:]]+dev [0-9]+ r0' \
		'\[NETDEV_ATTACH\][[:space:]]+dev [0-9]+ r0 port 1 netdev [0-9]+ d0' \
		'\[UNREGISTER\][[:space:]]+dev [0-9]+'; do
		expect_match "$(</tmp/monitor)" "$event"
	done
}
