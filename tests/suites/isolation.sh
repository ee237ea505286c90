# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One user tries another's handles, keys, mappings, QPs, ids, ports and records.

# shellcheck source=tests/lib/users.sh
. /keel/tests/lib/users.sh

in_brief roce

add_test roce among_users rxe isolation '!(iwarp_*)'
add_test iwarp among_users siw isolation '!(roce_*)'
