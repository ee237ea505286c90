# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the resource lists show, and to whom.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_single
	on_one_device visibility
}
