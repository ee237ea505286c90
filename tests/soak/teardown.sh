# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Load, start traffic, kill an end in mid-run, take everything away, unload. The runner
# looks for hung tasks and held references after each round.

# teardown KIND-OF-TOPOLOGY VICTIM WAY-OUT
teardown() {
	keel_only "the in-tree stack waits for the end that is left"
	"topo_$1"
	move_data rc
	start_flood
	slay "${!2}"
	case $3 in
	devices) rdma link delete "$DEV_B" ;;
	netdevs) a ip link delete "$(<"/sys/class/infiniband/$DEV_A/parent")" ;;
	modules) ;;
	esac
	[[ $3 == modules ]] || wait_until_not has_device "$DEV_B"
	slay "$CLIENT" "$SERVER"
	wait_for unload_stack
	no_devices
}

# The choices have periods 4, 2 and 3 in rounds, so twelve rounds try every combination.
topologies=(pair pair single single) victims=(SERVER CLIENT) ways=(devices netdevs modules)
for ((round = 0; round < ${ROUNDS:-60}; round++)); do
	choice=("${topologies[round % 4]}" "${victims[round % 2]}" "${ways[round % 3]}")
	add_test "$round.${choice[0]}.${choice[1],,}.${choice[2]}" teardown "${choice[@]}"
done
