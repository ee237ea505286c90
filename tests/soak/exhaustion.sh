# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The limits of a million, reached by two users and root together, and by root alone.

# shellcheck source=tests/lib/users.sh
. /keel/tests/lib/users.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=1800

# million CASE
million() {
	[[ $KERNEL == stock ]] || skip "the test kernel has no room for so many"
	among_users siw exhaustion "$1"
}

add_test objects million slow_iwarp_objects
add_test ids million slow_ids
