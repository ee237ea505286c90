# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Keys, windows, reregistration and error completions.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_pair
	on_both_paths protection
}
