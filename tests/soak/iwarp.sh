# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# iWARP, where it takes long.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=1800 PATIENCE=600

# alike_every_time TYPE TYPE
alike_every_time() {
	local round

	keel_only "the in-tree stack takes the oldest"
	two_devices "$@"
	for ((round = 0; round < ${ROUNDS:-100}; round++)); do
		rping_ends
	done
	expect_eq 'frames over iWARP' "$(counter siwa sent_frames)" 0
}

add_test two_devices.roce_first alike_every_time rxe siw
add_test two_devices.iwarp_first alike_every_time siw rxe

test_loss() {
	iwarp_on topo_pair
	netem loss 1% delay 1ms reorder 5%
	set_iwarp crc 1
	between_ends iwarp '@(every*|deep*|disconnection)'
}

test_namespace_goes() {
	iwarp_on topo_upper macvlan upper
	rping_ends
	ip netns delete a
	wait_for no_devices
}
