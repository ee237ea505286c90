# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Driving the module of tests/verbs_client.

CONTROL=/sys/module/keel_verbs_test/parameters

# load_cases TOPOLOGY...
load_cases() {
	keel_only "this is Keel's own API"
	"$@"
	defer unload_modules keel_verbs_test
	load_module keel_verbs_test source="$ADDR_A" address="$ADDR_B" \
		iwarp="$([[ ${LINK_TYPE-} == siw ]] && echo 1 || echo 0)"
}

# run_case NAME [LABEL]: the kernel's log says why one has failed.
run_case() {
	echo "case $1"
	if echo "$1" >$CONTROL/run; then
		report_case pass "${2-$1}"
	else
		report_case fail "${2-$1}"
		return 1
	fi
}
