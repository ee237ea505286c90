# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The KUnit suites of keel_kunit.ko. They run when the module loads; each becomes a test here.

# Fail unless the KTAP in the file ends well and has at least one case.
check_ktap() {
	cat "$1"
	not grep -q 'not ok ' "$1"
	grep -qE '^ +ok [0-9]+ ' "$1"
	grep -qE '^ok [0-9]+ ' "$1"
}

# Only the test kernel has KUnit.
if [[ $KERNEL == debug ]]; then
	mkdir -p /tmp/ktap
	if load_module keel_kunit; then
		for suite_dir in /sys/kernel/debug/kunit/*/; do
			suite_name=$(basename "$suite_dir")
			cat "$suite_dir/results" >"/tmp/ktap/$suite_name"
			add_test "$suite_name" check_ktap "/tmp/ktap/$suite_name"
		done
		rmmod keel_kunit || add_test unload fail "keel_kunit does not unload"
	else
		add_test load fail "keel_kunit does not load"
	fi
fi
