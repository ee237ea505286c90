# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Checked traffic against every disturbance, for half an hour or for ROUNDS rounds.

# shellcheck source=tests/lib/race.sh
. /keel/tests/lib/race.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=7200 PATIENCE=600

test_traffic_against_disturbances() {
	local round end

	start_race
	end=$((SECONDS + 1800))
	race_each_kind

	# A slow host takes longer, so that every kind still has its share.
	for ((round = 0; ROUNDS ? round < ROUNDS : round < 20 || SECONDS < end; round++)); do
		race_at_random
	done
	echo "$round rounds at random; $SECONDS s since the guest started"
	expect_struck $((1 + round / 20)) "${DISTURBANCES[@]}"
	stop_workloads $((100 * round)) $((1 + round / 20))
}
