# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Seeded random RC traffic with every byte checked, also on a bad link.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_clean_then_impaired() {
	topo_pair
	on_both_paths mix

	# rxe does not come through this: it warns and stalls.
	[[ $STACK == keel ]] || return 0
	netem loss 1% delay 1ms reorder 90%
	SEED=2 between_ends mix
	expect_gt 'the count of requests out of sequence' "$(counter rb out_of_seq_request)" 0
}
