# SPDX-License-Identifier: GPL-2.0
#
# The rows of figures.awk as Markdown tables.

function number(x) {
	return sprintf(x >= 100 || x == int(x) ? "%.0f" : x >= 10 ? "%.1f" : "%.2f", x)
}

function cell(figure) {
	if (!count[figure])
		return ""
	return number(median(figure)) " (" number(series[figure, 1]) "-" \
		number(series[figure, count[figure]]) ")"
}

function line(name, in_unit, keel, against, figure, ratio, goal) {
	printf "| %-31s | %-5s | %21s | %-16s | %21s | %6s |", name, in_unit, keel, against, figure, ratio
	print target ? sprintf(" %-12s |", goal) : ""
}

table != begun {
	if (begun)
		print ""
	begun = table
	line(table, "Unit", "Keel", "Against", "", "Gain", "Target")
	line("---", "---", "---:", "---", "---:", "---:", "---")
}

{
	line(label, unit, cell(ours), rival, cell(theirs), gain ? number(gain) "x" : "",
		target "x" (!gain ? "" : gain >= target ? ", met" : ", short"))
}
