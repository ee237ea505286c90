# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# CQs, SRQs, QP states, draining and asynchronous events.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief one_device
add_both_paths queues
