# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Forged work requests and scribbled rings.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief wire

forge() {
	keel_only "rxe trusts its rings"
	topo_pair
	"$1" bad_rings
}

add_test one_device forge on_one_device
add_test wire forge between_ends
