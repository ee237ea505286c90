# SPDX-License-Identifier: GPL-2.0
#
# The rows of figures.awk as Markdown tables.

function number(x) {
	return sprintf(x >= 100 || x == int(x) ? "%.0f" : x >= 10 ? "%.1f" : "%.2f", x)
}

function cell(figure) {
	if (count[figure] < 2)
		return count[figure] ? number(median(figure)) : ""
	return number(median(figure)) " (" number(series[figure, 1]) "-" \
		number(series[figure, count[figure]]) ")"
}

function line(name, in_unit, keel, against, figure, ratio) {
	printf "| %-32s | %-6s | %21s | %-16s | %21s | %6s |\n", name, in_unit, keel, against, figure, ratio
}

table != begun {
	if (begun)
		print ""
	begun = table
	line(table, "Unit", "Keel", "Against", "", "Gain")
	line("---", "---", "---:", "---", "---:", "---:")
}

{
	line(label, unit, cell(ours), rival, cell(theirs), gain ? number(gain) "x" : "")
}
