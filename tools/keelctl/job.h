/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_JOB_H
#define KEELCTL_JOB_H

#include "keelctl.h"

unsigned int parse_job_id(const char *text);
enum status job_run(char **args);

#endif
