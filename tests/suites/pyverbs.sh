# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma-core's own tests. None may fail, and none may be skipped that rxe, in the other guest, runs.

needs_peer
in_brief some_modules

# shellcheck disable=SC2034
TEST_TIMEOUT=600

# Python's cycle collector can close a context before its CQs, on which pyverbs crashes. It would
# run at an orderly exit even when it is off.
RUN_TESTS='import gc, os, runpy, sys; gc.disable(); sys.path.insert(0, "tests")
try: runpy.run_path("tests/run_tests.py", run_name="__main__")
except SystemExit as end: os._exit(end.code)'

# verdicts [MODULE...]: print "NAME VERDICT" for each test, sorted. The log is /tmp/pyverbs.log.
verdicts() {
	topo_single
	cd /opt/rdma-core || return
	python3 -c "$RUN_TESTS" -v --dev r0 --gid "$(gid_index r0 192.0.2.1)" "${@/#/tests.}" \
		>/dev/null 2>/tmp/pyverbs.log || (($? == 1))
	grep -q '^Ran [0-9]* tests' /tmp/pyverbs.log ||
		fail "the suite did not finish: $(tail -20 /tmp/pyverbs.log)"

	# A verdict comes on the line with the name, or on a later one.
	awk '/^======/ { exit }
		match($0, /\(tests\.[A-Za-z0-9_.]+\)/) { name = substr($0, RSTART + 7, RLENGTH - 8) }
		match($0, /(^|\.\.\. )(ok$|FAIL$|ERROR$|skipped )/) {
			verdict = substr($0, RSTART, RLENGTH)
			gsub(/[. ]/, "", verdict)
			if (verdict == "skipped")
				verdict = verdict " " substr($0, RSTART + RLENGTH)
			print name, verdict
		}' /tmp/pyverbs.log | sort -u
}

# check_verdicts LEAST [EXCUSED]: report each of /tmp/ours as a case. So many must have passed.
check_verdicts() {
	local name verdict

	sed -n '/^======/,$p' /tmp/pyverbs.log
	tail -3 /tmp/pyverbs.log
	while read -r name verdict; do
		if [[ $verdict == ok ]]; then
			report_case pass "$name"
		elif [[ $verdict == skipped* ]]; then
			report_case skip "$name" "${verdict#skipped }"
		elif [[ $name == *"${2-none}"* ]]; then
			report_case skip "$name" 'rxe is known to fail it'
		else
			report_case fail "$name"
		fi
	done </tmp/ours
	expect_eq 'tests with a verdict' "$(cut -d' ' -f1 /tmp/ours | uniq | wc -l)" \
		"$(sed -n 's/^Ran \([0-9]*\) tests.*/\1/p' /tmp/pyverbs.log)"
	expect_gt 'the number of passes' "$(grep -c ' ok$' /tmp/ours)" $(($1 - 1))
}

test_some_modules() {
	[[ $KERNEL == debug ]] || skip "the test all_modules has these"
	verdicts test_{addr,cq,mr,pd} >/tmp/ours
	check_verdicts 19
}

test_all_modules() {
	local expected=(87) reference

	[[ $STACK == keel ]] || expected=(86 test_resize_cq)

	# What is skipped does not depend on the kernel's configuration, so compare only once.
	if [[ $KERNEL != debug ]]; then
		peer verdicts >/tmp/rxe &
		reference=$!
	fi
	verdicts >/tmp/ours
	check_verdicts "${expected[@]}"

	[[ $KERNEL != debug ]] || return 0
	wait "$reference"
	echo "Keel passes $(grep -c ' ok$' /tmp/ours), and rxe $(grep -c ' ok$' /tmp/rxe)"
	expect_gt 'the number of passes on rxe' "$(grep -c ' ok$' /tmp/rxe)" 80
	join -o 0,1.2,2.2 /tmp/ours /tmp/rxe | awk '$2 == "skipped" && $3 != "skipped" { print $1 }' |
		tee /tmp/only
	expect_eq 'what only rxe runs' "$(</tmp/only)" ''
}
