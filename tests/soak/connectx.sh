# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Take a ConnectX port away under traffic, again and again, in every way and from each end.

needs_card connectx

# Of the suite, only the functions are wanted.
# shellcheck source=tests/suites/connectx.sh
. /keel/tests/suites/connectx.sh
# shellcheck disable=SC2034
TEST_NAMES=() TEST_COMMANDS=()

ways=(unbind rmmod reload unplugging death)
for ((round = 0; round < ${ROUNDS:-30}; round++)); do
	choice=("${ways[round % 5]}" $((round % 2)))
	add_test "$round.${choice[0]}.port${choice[1]}" with keel_connectx under_traffic "${choice[@]}"
done
