# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The parts of rdma_cm that stock programs do not reach.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief teardown

test_connecting() {
	local status=0

	topo_pair
	if [[ $STACK == intree ]]; then
		modprobe rdma_ucm
		on_one_device cm_bad_commands
		on_one_device cm_connect
		return
	fi

	# The host that cm_bad_packets plays.
	ip_at b "neigh add 192.0.2.65 lladdr $(mac_of a va) dev vb"
	between_ends cm_connect || status=$?
	on_one_device cm_bad_commands || status=$?
	between_ends cm_bad_packets || status=$?
	return $status
}

test_teardown() {
	keel_only "rxe works only in the initial namespace"
	topo_pair
	between_ends cm_teardown
}

# A software device follows, so its ids get no event that would make a program give up.
test_new_macs() {
	keel_only "the in-tree stack cannot follow"
	topo_pair
	between_ends cm_paths '!(gateway_moves)'
}
