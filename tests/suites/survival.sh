# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A slice of each of race.sh, shortage.sh and teardown.sh in tests/soak.

# shellcheck source=tests/lib/race.sh
. /keel/tests/lib/race.sh
# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh
# shellcheck source=tests/lib/teardown.sh
. /keel/tests/lib/teardown.sh

in_brief shortage.cm
export SAMPLES=16

# shellcheck disable=SC2034
TEST_TIMEOUT=1200 PATIENCE=300

test_race() {
	start_race
	ON_LINK=v race_round until_felt flap address
	race_round until_felt namespace core
	expect_struck 1 flap address namespace core
	stop_workloads 0 1
}

# A device has already left one namespace when it finds no memory to enter the next.
move_in_shortage() {
	fail_by_cache kernfs_node_cache 1
	topo_single
	use_exclusive_mode
	ip netns add other
	echo 1 >/sys/kernel/slab/kernfs_node_cache/failslab
	expect_match "$(rdma dev set r0 netns other 2>&1 || true)" 'Cannot allocate memory'
	wait_for ip netns exec other ibv_devinfo -d r0
}

tcp_in_shortage() {
	fail_by_cache skbuff_fclone_cache -1
	use_iwarp
	topo_pair
	between_ends short_tcp '*'
}

add_test shortage.move move_in_shortage
add_test shortage.tcp tcp_in_shortage
add_test shortage.paging sweep_on roce short_verbs roce_on_demand
add_test shortage.trees sweep_on roce short_verbs roce_unfinished_trees
add_test shortage.cm sweep_on roce short_cm '@(listener|roce_group)'
add_test shortage.address sweep_on roce short_host roce_new_address
add_test shortage.iwarp sweep_on iwarp short_cm connection
add_test shortage.module sweep_module keel_roce
add_test shortage.traffic traffic_in_shortage atomic 200

add_test teardown.rxe teardown rxe pair SERVER devices
add_test teardown.siw teardown siw pair SERVER devices
