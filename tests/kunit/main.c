// SPDX-License-Identifier: GPL-2.0
/* The suites run when this module is loaded. */

#include <linux/module.h>

MODULE_DESCRIPTION("Keel's unit tests");
MODULE_IMPORT_NS(EXPORTED_FOR_KUNIT_TESTING);
MODULE_LICENSE("GPL");
MODULE_VERSION(KEEL_VERSION);
