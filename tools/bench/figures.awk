# SPDX-License-Identifier: GPL-2.0
#
# Read lines of "STACK NAME VALUE", and then the file "rows". For each row that has been
# measured, the script that is run with this one finds its columns in the variables below.

function median(figure,    n) {
	n = count[figure]
	return (series[figure, int((n + 1) / 2)] + series[figure, int(n / 2) + 1]) / 2
}

# Keep each series sorted.
FILENAME == ARGV[1] {
	figure = $1 " " $2
	for (i = ++count[figure]; i > 1 && series[figure, i - 1] > $3 + 0; i--)
		series[figure, i] = series[figure, i - 1]
	series[figure, i] = $3 + 0
	next
}

/^=/ {
	table = substr($0, 3)
	tables++
	next
}

{
	split($0, column, /[ \t]*\|[ \t]*/)
	label = column[1]; unit = column[2]; ours = column[3]
	rival = column[4]; theirs = column[5]
	if (/^#/ || !count[ours])
		next

	gain = 0
	if (count[theirs] && median(ours) && median(theirs))
		gain = unit ~ /\/s$/ ? median(ours) / median(theirs) : median(theirs) / median(ours)
}
