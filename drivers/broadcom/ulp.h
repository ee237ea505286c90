/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_ULP_H
#define _BC_ULP_H

#include <linux/auxiliary_bus.h>

#include "function.h"

int bc_ulp_identify(struct bc_function *function, struct auxiliary_device *adev);
void bc_ulp_read_vectors(struct bc_function *function);
void bc_ulp_request_events(struct bc_function *function);
bool bc_ulp_firmware_failed(const struct bc_function *function);
void bc_ulp_lock(const struct bc_function *function);
void bc_ulp_unlock(const struct bc_function *function);

/* These take RTNL or the netdev's lock, and then the lock under which bnxt_en suspends us. */
int bc_ulp_register(struct bc_function *function);
void bc_ulp_unregister(struct bc_function *function);

#endif
