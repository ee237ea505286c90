# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Each limit is reached, names itself, and leaves room for others. The largest are in tests/soak.

# shellcheck source=tests/lib/users.sh
. /keel/tests/lib/users.sh

in_brief roce.shares
in_full_only '*.rest'

add_test roce.shares among_users rxe exhaustion '@(roce_group_members|memory_cgroup)'
add_test roce.memory among_users rxe exhaustion \
	'@(kernel_memory|caller_awaits_memory|roce_throttled_resize|unread_events)'
add_test roce.rest among_users rxe exhaustion \
	'!(slow_*|iwarp_*|*memory*|roce_group_members|roce_throttled_resize|unread_events)'
add_test iwarp.rest among_users siw exhaustion '!(slow_*|roce_*)'
