# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the resource lists show, and to whom.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_single
	on_one_device visibility

	# The benchmark's two programs.
	expect_match "$(hold_qps r0 100 time_dump r0 1)" '100 QPs held.*10[01] QPs dumped'
}
