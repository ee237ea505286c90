# SPDX-License-Identifier: GPL-2.0
#
# Turn lines of "stack TAB name TAB unit TAB figure" into a table.

!($2 in unit) {
	unit[$2] = $3
	order[++rows] = $2
}

# Keep each series sorted.
{
	for (i = ++count[$1, $2]; i > 1 && series[$1, $2, i - 1] > $4 + 0; i--)
		series[$1, $2, i] = series[$1, $2, i - 1]
	series[$1, $2, i] = $4 + 0
}

function median(stack, name,    n) {
	n = count[stack, name]
	return (series[stack, name, int((n + 1) / 2)] + series[stack, name, int(n / 2) + 1]) / 2
}

function cell(stack, name) {
	return sprintf("%.0f (%.0f-%.0f)", median(stack, name), series[stack, name, 1],
		series[stack, name, count[stack, name]])
}

function report_jobs(    format, row, name) {
	format = "%-27s %-6s %24s %24s\n"
	printf "\n" format, "jobs", "", "Keel RC", "Keel RU"
	for (row = 1; row <= rows; row++) {
		name = order[row]
		if (count["ru", name])
			printf format, name, unit[name], count["keel", name] ? cell("keel", name) : "",
				cell("ru", name)
	}
}

END {
	format = "%-27s %-6s %24s %24s %7s\n"
	printf format, "median (least-greatest)", "", "in-tree rxe", "Keel", "gain"
	for (row = 1; row <= rows; row++) {
		name = order[row]
		if (!count["keel", name])
			continue
		gain = median("keel", name) / median("intree", name)
		printf format, name, unit[name], cell("intree", name), cell("keel", name),
			sprintf("%.2fx", unit[name] == "us" ? 1 / gain : gain)
	}
	report_jobs()
}
