/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_MR_H
#define FABRIC_MR_H

#include "domain.h"

/* A region's descriptor is its struct keel_mr. */
extern struct fi_ops_mr mr_ops;

#endif
