# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The answers to mistakes, on the software providers. With STACK=intree the same table shows
# that they are those of rxe and siw. The cards' suites run it too, on both drivers.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief roce

# The case that deletes the device comes last.
test_roce() {
	topo_single
	REMOVE='rdma link delete r0' on_one_device errnos
}

test_iwarp() {
	use_iwarp
	topo_single
	REMOVE='rdma link delete r0' on_one_device errnos
}
