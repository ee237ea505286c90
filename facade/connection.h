/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_CONNECTION_H
#define _FACADE_CONNECTION_H

#include "id.h"

void facade_id_fail_qp(struct facade_id *id);

#endif
