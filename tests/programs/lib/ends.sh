# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running the programs of tests/programs on the current topology. A topology costs more
# than most cases do, so one test runs many. A program goes on after a case that fails,
# and reports each to the runner.

# on_one_device PROGRAM [CASE-GLOB]: end a plays both parts.
on_one_device() {
	REPORT_TO=${CASES-} run "$1" "${2-*}" "$NS_A/$DEV_A/$ADDR_A"
}

# between_ends PROGRAM [CASE-GLOB]
between_ends() {
	REPORT_TO=${CASES-} run "$1" "${2-*}" "$NS_A/$DEV_A/$ADDR_A" "$NS_B/$DEV_B/$ADDR_B"
}

# on_both_paths PROGRAM [CASE-GLOB]: within a device, and then over the wire.
on_both_paths() {
	local status=0

	on_one_device "$@" || status=$?
	between_ends "$@" || status=$?
	return $status
}

# add_both_paths PROGRAM: the same as two tests, so that a suite can have one of them in brief.
add_both_paths() {
	add_test one_device eval "topo_pair; on_one_device $1"
	add_test wire eval "topo_pair; between_ends $1"
}
