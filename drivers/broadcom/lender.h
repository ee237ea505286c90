/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_LENDER_H
#define _BC_LENDER_H

#include <linux/auxiliary_bus.h>

#include "function.h"

int bc_lender_identify(struct bc_function *function, struct auxiliary_device *adev);
void bc_lender_read_vectors(struct bc_function *function);
bool bc_lender_saw_death(const struct bc_function *function);
void bc_lender_lock(const struct bc_function *function);
void bc_lender_unlock(const struct bc_function *function);

/* Both take one of those locks, then the one that bnxt_en holds to suspend or resume us. */
int bc_lender_register(struct bc_function *function);
void bc_lender_unregister(struct bc_function *function);

#endif
