# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Jobs at their limits, and what takes half a minute to expire.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=3600

test_limits() {
	keel_only "the in-tree stack has no jobs"
	topo_pair
	between_ends job_abi 'slow_*'
	between_ends job_traffic 'slow_*'
}

has_peers() {
	[[ $(rdma-new -dd resource show qp) =~ flows\ $1\ .*contexts\ $2 ]]
}

has_one_key() {
	[[ $(resources) == *'jkey 1'* ]]
}

# Ranks 0 and 1 greet each other and a rank that never starts. Rank 0 is kept from exiting.
test_expiry() {
	local pid

	keel_only "the in-tree stack has no jobs"
	topo_single
	printf '192.0.2.1\n%.0s' 0 1 2 >/tmp/peers
	keelctl job run --id 1 --peers /tmp/peers -- sh -c 'all_to_all 1 & exec all_to_all 0' &
	pid=$!
	wait_for has_peers 3 2
	kill -STOP $pid
	wait_for has_one_key
	PATIENCE=$((PATIENCE + 30)) wait_for has_peers 0 0
	expect_eq 'the flows that gave up' "$(counter r0 retry_exceeded_err)" 2
}
