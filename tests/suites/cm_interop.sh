# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# This guest against one that runs the in-tree rdma_cm and rxe, in both roles.

needs_peer
in_brief

# shellcheck source=tests/lib/cm-peer.sh
. /keel/tests/lib/cm-peer.sh

# lossy FUNCTION FIRST: every tenth CM message is lost each way, which chance would seldom do
# to a single connection. The peer loses its first, and this guest the one numbered FIRST from 0.
lossy() {
	local retries

	retries=$(counter re cm_retries)
	peer lose_cm_messages 'numgen inc mod 10 0'
	lose_cm_messages "numgen inc mod 10 $2"
	"$1" 203.0.113.
	expect_losses
	expect_gt cm_retries "$(counter re cm_retries)" "$retries"
}

test_rping() {
	add_devices_on_cable
	rping_to_peer 2001:db8:e::
	rping_from_peer 2001:db8:e::
	[[ $STACK == keel ]] || return 0

	# Lose the REQ and the REP, and then the REP and the RTU. A REQ of the in-tree CM is
	# repeated only after many seconds, so losing that is left to the soak run.
	lossy rping_to_peer 0
	lossy rping_from_peer 1
	expect_eq cm_drop_malformed "$(counter re cm_drop_malformed)" 0
}
