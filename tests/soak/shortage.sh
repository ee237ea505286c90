# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each allocation of each call that makes something fails in turn.

# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=14400
export SAMPLES=${ROUNDS:-0}

# With every kind of allocation failing at once, a link or a namespace would take hours.
sample_host() {
	SAMPLES=${ROUNDS:-100} sweep_on "$1" short_host
}

for transport in roce iwarp; do
	add_test "verbs.$transport" sweep_on $transport short_verbs
	add_test "cm.$transport" sweep_on $transport short_cm
	add_test "host.$transport" sample_host $transport
done
for part in objects pages files; do
	add_test "$part.roce_link" sweep_part $part iwarp iwarp_and_new_roce_link
	add_test "$part.iwarp_link" sweep_part $part roce roce_and_new_iwarp_link
	add_test "$part.namespace" sweep_part $part roce roce_new_namespace
done
for module in core roce iwarp; do
	add_test "module.$module" sweep_module "keel_$module"
done
add_test traffic.atomic traffic_in_shortage atomic $((20 * ${ROUNDS:-400}))
add_test traffic.workers traffic_in_shortage workers $((2 * ${ROUNDS:-400}))
