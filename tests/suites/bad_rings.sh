# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Forged work requests and scribbled rings.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	keel_only "rxe trusts its rings"
	topo_pair
	on_both_paths bad_rings
}
