# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each allocation of each call that makes something fails in turn.

# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh
# shellcheck source=tests/lib/faults.sh
. /keel/tests/lib/faults.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=14400
export SAMPLES=${ROUNDS:-0}

# With every kind of allocation failing at once, these cases of short_host would take hours.
LONG_CASES='*_@(link|namespace)'

sample_long_cases() {
	SAMPLES=${ROUNDS:-100} sweep_on "$1" short_host "$LONG_CASES"
}

sweep_with_iwpmd() {
	use_iwarp
	topo_pair
	start_iwpmd a
	start_iwpmd b
	sweep between_ends short_cm '@(listener|connection)'
}

try_link() {
	refused_for_memory rdma link add r0 type "$TYPE" netdev d0 || rdma link delete r0
}

has_no_device() {
	! has_device r0
}

# starve_link rxe|siw: a device's counters are per CPU, which no sweep can fail.
starve_link() {
	ip link add d0 up type dummy
	TYPE=$1 fail_each_allocation try_link has_no_device
}

for transport in roce iwarp; do
	add_test "verbs.$transport" sweep_on $transport short_verbs
	add_test "cm.$transport" sweep_on $transport short_cm
	add_test "host.$transport" sweep_on $transport short_host "!($LONG_CASES)"
	add_test "sample.$transport" sample_long_cases $transport
done
add_test cm.iwpmd sweep_with_iwpmd
add_test calls.roce_link starve_link rxe
add_test calls.iwarp_link starve_link siw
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
