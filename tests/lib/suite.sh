# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a suite can say at its top level. Each function named test_* is a test as well.

# shellcheck disable=SC2034
TEST_NAMES=() TEST_COMMANDS=() BRIEF_TESTS='*' FULL_TESTS=''

# The cases that the running test has reported.
CASES=/run/keel/cases

# Seconds of guest time after which a test counts as hung. A suite may raise it.
TEST_TIMEOUT=$((4 * PATIENCE))

# add_test NAME COMMAND...: a test that runs a function with arguments.
add_test() {
	local command=("${@:2}")

	TEST_NAMES+=("$1")
	TEST_COMMANDS+=("${command[*]@Q}")
}

# report_case pass|fail|skip NAME [REASON]: one of the cases that a test consists of.
# The programs of tests/programs write such lines themselves.
report_case() {
	echo "$1 $2${3:+ # $3}" >>"$CASES"
}

# in_full_only NAME...: tests that a plain "make test" leaves out, as others come close to them.
in_full_only() {
	local IFS='|'

	# shellcheck disable=SC2034
	FULL_TESTS="@($*)"
}

# in_brief NAME...: those that it runs on the test kernel or with a card; by default, all.
# On the test kernel at least one must run, or the suite fails. Debian's then runs the others.
in_brief() {
	local IFS='|'

	# shellcheck disable=SC2034
	BRIEF_TESTS="@($*)"
}

# Says that the suite calls peer(). tests/run looks for this line before it boots.
needs_peer() {
	[[ $PEER ]] || add_test peer fail "this suite needs tests/vm/run --peer"
}

# needs_peer_at COMMIT: likewise, for a peer that runs that Keel. The suite gets guests of its own.
needs_peer_at() {
	[[ $PEER == "$1" ]] || add_test peer fail "this suite needs tests/vm/run --peer-at $1"
}

# needs_boot PARAMETER: likewise, for a guest with that on its kernel's command line.
needs_boot() {
	file_has /proc/cmdline " $1" || add_test boot fail "this suite needs tests/vm/run --boot $1"
}

# needs_card NAME[,OTHER]: the suite gets a guest of its own, with those. tests/run looks for this.
needs_card() {
	[[ $1 == "$CARD"?(,"$OTHER_CARD") ]] || add_test card fail "this suite needs tests/vm/run --card $1"
}

# Says that the suite loads the kernel's own consumers of RDMA. tests/run looks for this line.
needs_consumers() {
	[[ $KERNEL != debug ]] || add_test consumers fail "the test kernel has no consumers of RDMA"
}

# Says that the suite asserts rates or times. tests/run looks for this line, and gives the suite
# guests of its own. A long test costs the host little there, so it may take long.
needs_virtual_clock() {
	TEST_TIMEOUT=900
}

# End the shell at the first command that fails, and say where that was.
strict() {
	set -Eeuo pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]#/keel/}:$LINENO: status $? in ${FUNCNAME[*]:0:3}" >&2' ERR
}
