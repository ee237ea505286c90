# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# RC: every operation, size and flag, with the data checked.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief wire
add_both_paths reliable
