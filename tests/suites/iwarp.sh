# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Software iWARP without a port mapper.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief bad_peer

test_bad_peer() {
	iwarp_on topo_pair
	between_ends iwarp_bad_peer '!(slow_*)'
}

test_all_cases() {
	local status=0

	iwarp_on topo_pair
	between_ends iwarp || status=$?

	use_ipv6
	set_iwarp crc 1
	set_iwarp mpa_revision 1
	between_ends iwarp '@(every*|responder*|private*|peer_address)' || status=$?
	return $status
}

test_stock_programs() {
	iwarp_on topo_pair
	expect_match "$(a ibv_devinfo -d ra)" 'transport:.*iWARP'
	expect_match "$(a rdma -d dev show ra)" 'node_type rnic'
	rping_ends
	cm_perftest write_bw -n 20 -s 65536 -q 2
	cm_perftest read_lat -n 20
	cm_perftest send_bw -n 20 -s 4096
}

# One listener on the wildcard hears devices that come later, on lo and in a VRF.
test_topologies() {
	topo_single
	cm_server rping -s -P -a :: -C 5 -V
	not listening "$SERVER" 7174
	reset_network
	iwarp_on topo_two_nics
	for ADDR_B in "$ADDR_B" 127.0.0.1; do
		cm_client rping -c -a "$ADDR_B" -C 5 -V
		reap "$CLIENT"
	done
	reset_network
	not exited "$SERVER"
	not listening "$SERVER" 7174
	slay "$SERVER"

	topo_two_nics red blue
	use_ipv6
	rping_ends
	VRF_B=red DEV_B=ra ADDR_B=$ADDR_A rping_ends
}

# A wildcard listener's socket also hears addresses that no device has.
test_stranger_without_device() {
	keel_only "the in-tree stack gives no reasons"
	iwarp_on topo_pair
	ip_at b 'link add d0 up type dummy' 'address add 198.51.100.2/32 dev d0'
	cm_server rping -s -a 0.0.0.0 -C 5 -V
	b bash -c 'echo "this is not an MPA request" >/dev/tcp/198.51.100.2/7174'
	wait_for eval "[[ \$(keelctl why) == *'198.51.100.2, which has no iWARP device'* ]]"
	rping_client
}

# RoCE is preferred whichever came first, and a wildcard listener hears both.
test_two_devices() {
	keel_only "the in-tree stack takes the oldest"
	two_devices siw rxe
	rping_ends
	expect_eq 'frames over iWARP' "$(counter siwa sent_frames)" 0

	a rdma link delete rxea
	cm_server rping -s -a 0.0.0.0 -C 5 -V
	rping_client
	expect_gt 'frames over iWARP' "$(counter siwb rcvd_frames)" 9
}

test_removal_under_traffic() {
	iwarp_on topo_pair
	start_cm_flood
	kill -STOP "$CLIENT"
	a rdma link delete ra
	wait_until_not qp_ready "$SERVER" b
	slay "$CLIENT" "$SERVER"

	add_device a ra va
	start_cm_flood
	a ip link delete va
	wait_for no_devices
	slay "$CLIENT" "$SERVER"
}
