# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Teardown in mid-run: 200 rounds in which the server is killed and the links are deleted,
# and then each other way once.

# shellcheck source=tests/lib/teardown.sh
. /keel/tests/lib/teardown.sh

types=(rxe siw)
for ((round = 0; round < ${ROUNDS:-200}; round++)); do
	add_test "round.$round.${types[round % 2]}" teardown "${types[round % 2]}" pair SERVER devices
done
for way in {rxe,siw}.{pair,single}.{SERVER,CLIENT}.{devices,netdevs,modules}; do
	# shellcheck disable=SC2086
	add_test "${way,,}" teardown ${way//./ }
done
