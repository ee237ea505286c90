# SPDX-License-Identifier: GPL-2.0
#
# Usage: awk -v kernel=NAME -f compare.awk -f CARD.awk DIFFERENCES BIND-LOG USE-LOG BIND-LOG USE-LOG
#
# Compare what the in-tree driver (1) and then Keel's (2) told a card, field by field. Print each
# difference that the first file has no reason for, and each reason that was not needed.
#
# CARD.awk has kind_of(), and two functions that see each line as command, kind, port and field[].
# In a first pass learn() fills name[], and in a second record() calls set().

FNR == 1 {
	driver = ++file <= 3 ? 1 : 2
	in_program = file % 2
}

file == 1 {
	if (NF && !/^#/ && ($6 !~ /^(stock|newest)$/ || $6 == kernel))
		reasons[++reason_count] = $0
	next
}

$2 ~ /^port=/ {
	lines[driver, ++count[driver]] = $0
	parse($0)
	learn(driver)
}

function parse(line,    words, size, i, pair) {
	split("", field)
	size = split(line, words)
	command = words[1]
	kind = kind_of(command)
	port = substr(words[2], length("port=") + 1) + 0
	for (i = 3; i <= size; i++) {
		split(words[i], pair, "=")
		field[pair[1]] = pair[2]
	}
}

function name_of(driver, kind, number) {
	return (driver, kind, number) in name ? name[driver, kind, number] : "kernel_" tolower(kind)
}

# A place is three words: the object, the command and the field.
function set(driver, place, value) {
	places[place]
	values[driver, place] = value
}

function explained(difference,    i, j, words, patterns) {
	split(difference, words)
	for (i = 1; i <= reason_count; i++) {
		split(reasons[i], patterns)
		for (j = 1; j <= 5 && words[j] ~ "^(" patterns[j] ")$"; j++)
			;
		if (j > 5)
			return ++needed[i]
	}
	return 0
}

END {
	for (driver = 1; driver <= 2; driver++) {
		for (n = 1; n <= count[driver]; n++) {
			parse(lines[driver, n])
			record(driver)
		}
	}
	for (place in places) {
		compared++
		theirs = (1, place) in values ? values[1, place] : "0"
		ours = (2, place) in values ? values[2, place] : "0"
		if (theirs "" == ours "")
			continue
		differing++
		if (!explained(place " " theirs " " ours))
			print "unexplained:", place, theirs, ours
	}
	for (i = 1; i <= reason_count; i++)
		if (!needed[i] && reasons[i] !~ /varies$/)
			print "not needed:", reasons[i]
	print compared + 0, "fields are set,", differing + 0, "differ"
}
