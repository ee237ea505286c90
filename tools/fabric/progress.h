/* SPDX-License-Identifier: MIT */
/* Progress is made only within the application's calls. There is no thread. */
#ifndef FABRIC_PROGRESS_H
#define FABRIC_PROGRESS_H

#include "endpoint.h"

/* True if there may be more to do at once. */
bool progress(struct endpoint *ep);
bool progress_domain(struct domain *domain);

#endif
