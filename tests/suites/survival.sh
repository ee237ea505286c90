# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A slice of each of race.sh, shortage.sh and teardown.sh in tests/soak.

# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh
# shellcheck source=tests/lib/teardown.sh
. /keel/tests/lib/teardown.sh

in_brief race 'shortage.@(trees|cm|address)' teardown.rxe
export SAMPLES=16

# shellcheck disable=SC2034
TEST_TIMEOUT=1200 PATIENCE=300

test_race() {
	start_race
	race_round until_felt kill flap address
	race_round until_felt namespace core
	stop_workloads 0 1
}

add_test shortage.trees sweep_on roce short_verbs roce_unfinished_trees
add_test shortage.cm sweep_on roce short_cm '@(listener|roce_group)'
add_test shortage.address sweep_on roce short_host roce_new_address
add_test shortage.iwarp sweep_on iwarp short_cm connection
add_test shortage.module sweep_module keel_roce
add_test shortage.traffic traffic_in_shortage atomic 200

add_test teardown.rxe teardown rxe pair SERVER devices
add_test teardown.siw teardown siw pair SERVER devices
