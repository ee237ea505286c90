# SPDX-License-Identifier: GPL-2.0
#
# The first table of figures.awk, as an SVG bar chart of gains from 1/2 to 128.

function x(ratio) {
	ratio = ratio < 0.5 ? 0.5 : ratio > 128 ? 128 : ratio
	return 360 + 50 * log(ratio) / log(2)
}

function text(left, top, anchor, words) {
	return sprintf("<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", left, top, anchor, words)
}

function box(left, right, top, height, colour) {
	return sprintf("<path d='M%d %dH%dv%dH%dz' fill='%s'/>\n", left, top, right, height, left, colour)
}

tables == 1 && gain {
	y = 34 + 22 * bars++
	body = body text(300, y + 12, "end", label ", against " rival)
	body = body box(x(1), x(gain), y + 2, 12, "#2a7ab0")
	body = body text(x(gain > 1 ? gain : 1) + 6, y + 12, "start",
		sprintf(gain < 10 ? "%.2fx" : "%.1fx", gain))
}

END {
	height = 60 + 22 * bars
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='780' height='%d' %s>\n", height,
		"font-family='sans-serif' font-size='12'"
	printf "%s%s", box(0, 780, 0, height, "#fff"),
		text(390, 18, "middle", "Keel's gain, by medians")
	for (tick = 1; tick <= 128; tick *= 2)
		printf "%s%s", box(x(tick), x(tick) + 1, 30, height - 54, "#ddd"),
			text(x(tick), height - 10, "middle", tick "x")
	print body "</svg>"
}
