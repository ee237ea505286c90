# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a suite can say at its top level. Each function named test_* is a test as well.

# shellcheck disable=SC2034
TEST_NAMES=() TEST_COMMANDS=() BRIEF_TESTS='*' FULL_TESTS=''

# Seconds after which a test counts as hung. A suite may raise it.
TEST_TIMEOUT=$((4 * PATIENCE))

# add_test NAME COMMAND...: a test that runs a function with arguments.
add_test() {
	local command=("${@:2}")

	TEST_NAMES+=("$1")
	TEST_COMMANDS+=("${command[*]@Q}")
}

# add_cases SETUP PROGRAM [ARGUMENT...]: a test for each case that "PROGRAM --list" prints.
# It runs SETUP, a line of bash, and then "PROGRAM CASE ARGUMENT...". The arguments are
# expanded after SETUP, so they can be such as '$DEV_A' or '$(gid_index r0 192.0.2.1)'.
# A program skips a case by exiting with 77.
add_cases() {
	local cases name

	if ! cases=$("$2" --list) || [[ -z $cases ]]; then
		add_test "$2" fail "$2 --list names no cases"
		return
	fi
	for name in $cases; do
		add_test "$2.$name" eval "$1; run $2 $name ${*:3}"
	done
}

# in_full_only NAME...: tests that a plain "make test" leaves out, as others come close to them.
in_full_only() {
	local IFS='|'

	# shellcheck disable=SC2034
	FULL_TESTS="@($*)"
}

# in_brief NAME...: those that it runs on the test kernel or with a card; by default, all.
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

# needs_card NAME[,OTHER]: the suite gets a guest of its own, with those. tests/run looks for this.
needs_card() {
	[[ $1 == "$CARD"?(,"$OTHER_CARD") ]] || add_test card fail "this suite needs tests/vm/run --card $1"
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
