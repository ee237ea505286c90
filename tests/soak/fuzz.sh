# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Every fuzz target at length. The seed is the number of rounds, so another number tries other inputs.

# shellcheck source=tests/lib/fuzz.sh
. /keel/tests/lib/fuzz.sh

export ROUNDS=${ROUNDS:-25}
export SEED=$ROUNDS

# shellcheck disable=SC2034
TEST_TIMEOUT=$((TEST_TIMEOUT + 300 * ROUNDS))

test_roce() {
	keel_only "the fuzzer knows only Keel"
	topo_fuzz roce
	fuzz_in roce commands methods ucm netlink roce cm job rings job_rings
	fuzz_in ipv6 roce
	fuzz_in loop rings job_rings
}

test_iwarp() {
	keel_only "the fuzzer knows only Keel"
	topo_fuzz iwarp
	fuzz_in iwarp commands ucm portmap iwarp rings
}
