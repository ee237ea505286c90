# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The connection manager, where it takes long.

needs_peer

# shellcheck source=tests/lib/cm-peer.sh
. /keel/tests/lib/cm-peer.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=1800 PATIENCE=600

# An in-tree client may lose several messages in a row, at many seconds each.
test_random_loss_with_peer() {
	local round

	add_devices_on_cable
	peer lose_cm_messages 'numgen random mod 10 0'
	lose_cm_messages 'numgen random mod 10 0'
	for ((round = 0; round < ${ROUNDS:-30}; round++)); do
		rping_to_peer 203.0.113.
		rping_from_peer 203.0.113.
	done
}

# The host answers ARP, but has no RDMA device.
test_nobody_answers() {
	keel_only "the in-tree CM tries for over a minute"
	topo_pair
	b rdma link delete rb
	rping_fails UNREACHABLE -110 -a "$ADDR_B"
	expect_gt cm_retries "$(counter ra cm_retries)" 5
	expect_members "$(a keelctl -j why pid "$CLIENT")" errno=110
}

test_libfabric_rxm() {
	keel_only "rxm asks for a larger CQ than rxe has"
	topo_pair
	fabric_pingpong 'verbs;ofi_rxm' rdm
}
