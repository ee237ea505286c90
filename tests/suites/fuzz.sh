# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One round of every fuzz target, from a fixed seed. Timers count in the coverage that guides it,
# so later inputs can differ between runs; one that fails is kept. tests/soak/fuzz.sh has the long run.

# shellcheck source=tests/lib/fuzz.sh
. /keel/tests/lib/fuzz.sh

# one_round SETTING TARGET...
one_round() {
	[[ $KERNEL == debug ]] || skip "only the test kernel has coverage"
	topo_fuzz "$1"
	SEED=1 ROUNDS=1 fuzz_in "$@"
}

in_brief packets
add_test calls one_round roce commands methods ucm netlink rings job_rings
add_test packets one_round roce roce
add_test messages one_round roce cm job
add_test iwarp one_round iwarp portmap iwarp
