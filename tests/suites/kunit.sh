# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The KUnit suites of keel_kunit.ko, which run when the module loads.

# report_kunit SUITE: pass its cases on. Fail unless it has one, and ends well.
report_kunit() {
	local results line count=0

	results=$(<"/sys/kernel/debug/kunit/$1/results")
	echo "$results"
	while IFS= read -r line; do
		[[ $line =~ ^\ +(not\ )?ok\ [0-9]+\ ([^#]*[^# ])(\ #\ SKIP\ ?(.*))? ]] || continue
		count=$((count + 1))
		if [[ ${BASH_REMATCH[1]} ]]; then
			report_case fail "$1 ${BASH_REMATCH[2]}"
		elif [[ ${BASH_REMATCH[3]} ]]; then
			report_case skip "$1 ${BASH_REMATCH[2]}" "${BASH_REMATCH[4]}"
		else
			report_case pass "$1 ${BASH_REMATCH[2]}"
		fi
	done <<<"$results"
	expect_gt "the number of cases in $1" $count 0 && expect_match "$results" $'\n'"ok [0-9]+ $1"
}

test_all_cases() {
	local dir status=0

	[[ $KERNEL == debug ]] || skip "only the test kernel has KUnit"
	defer unload_modules keel_kunit
	load_module keel_kunit
	for dir in /sys/kernel/debug/kunit/*; do
		report_kunit "${dir##*/}" || status=1
	done
	return $status
}
