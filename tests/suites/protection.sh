# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Keys, windows, reregistration and error completions.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief one_device
add_both_paths protection
