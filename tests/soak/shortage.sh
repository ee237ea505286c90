# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each allocation of each call that makes something fails in turn.

# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=7200
export SAMPLES=${ROUNDS:-400}

for transport in roce iwarp; do
	for program in verbs cm host; do
		add_test "$program.$transport" sweep_on $transport "short_$program"
	done
done
# A module's own allocations come after the loader's, where a sample would thin out.
whole_sweep_module() {
	SAMPLES=${ROUNDS:-0} sweep_module "$1"
}

for module in core roce iwarp; do
	add_test "module.$module" whole_sweep_module "keel_$module"
done
add_test traffic.atomic traffic_in_shortage atomic $((20 * SAMPLES))
add_test traffic.workers traffic_in_shortage workers $((2 * SAMPLES))
