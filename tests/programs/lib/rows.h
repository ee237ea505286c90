/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTS_ROWS_H
#define TESTS_ROWS_H

#define for_each_row(row, table) \
	for (typeof(&(table)[0]) row = (table); row < (table) + ARRAY_SIZE(table); row++)

#endif
