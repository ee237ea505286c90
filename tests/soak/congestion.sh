# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Every combination of what tests/suites/congestion.sh samples.

# shellcheck source=tests/lib/congestion.sh
. /keel/tests/lib/congestion.sh
# shellcheck source=tests/lib/paths.sh
. /keel/tests/lib/paths.sh

needs_virtual_clock

# With the real clock these would take hours, and show no more than the suite does.
[[ $CLOCK == virtual ]] || return 0

# add_reliable FAMILY KIND
add_reliable() {
	local queue senders count trip

	for queue in 32k 256k; do
		for senders in 1 4; do
			for count in 64 256; do
				add_test "incast.$queue.$senders.$count.$2.$1" \
					incast "$1" $queue $senders "$2" $count
			done
		done
		add_test "alone.$queue.$2.$1" incast "$1" $queue 1 "$2" 1 --depth 16
	done
	for trip in 1 10 50 100; do
		add_test "long.$trip.$2.$1" long_link "$1" $trip "$2"
		[[ $2 != read ]] || add_test "long.$trip.lone_reads.$1" lone_reads "$1" $trip
	done
	add_test "reordering.$2.$1" reordering "$1" "$2"
	for count in 1 64; do
		add_test "marking.$count.$2.$1" marking "$1" "$2" $count
	done
	for queue in 32k 256k marking; do
		add_test "beside_tcp.$queue.$2.$1" beside_tcp "$1" $queue "$2"
	done
}

# add_dead FAMILY KIND
add_dead() {
	add_test "dead.1.$2.$1" dead_peer "$1" "$2" 1 14 7
	add_test "dead.256.$2.$1" dead_peer "$1" "$2" 256 14 7
	add_test "dead.few_tries.$2.$1" dead_peer "$1" "$2" 1 14 2
	add_test "dead.long_tries.$2.$1" dead_peer "$1" "$2" 16 17 3
	add_test "dead.and_living.4.$2.$1" among_the_dead "$1" "$2" 4
	add_test "dead.and_living.256.$2.$1" among_the_dead "$1" "$2" 256
}

for family in ipv4 ipv6; do
	for kind in {,ru_}{write,read,send}; do
		add_reliable $family "$kind"
	done
	for kind in write read send; do
		add_dead $family $kind
	done

	# Each kind is alone, so that no other can mend the path for it.
	for change in "${CHANGES[@]}"; do
		for kind in "${ALL_KINDS[@]}" tcp; do
			add_test "pause.$change.$kind.$family" follows $family "$change" "$kind"
		done
	done
done
