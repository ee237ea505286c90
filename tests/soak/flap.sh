# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# An address keeps its GID index however often it comes and goes.

# shellcheck disable=SC2034
TEST_TIMEOUT=1800

test_index_survives_flaps() {
	keel_only "the in-tree core hands out the lowest free index"
	flap_rounds "${ROUNDS:-50}"
}
