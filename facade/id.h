/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_ID_H
#define _FACADE_ID_H

#include <rdma/rdma_cm.h>
#include <keel/cm.h>

#include "qp.h"

enum facade_phase {
	FACADE_IDLE,		/* also a listener, and a request that has not been accepted */
	FACADE_RESOLVING,	/* in these three the consumer waits for the result of a call */
	FACADE_ROUTING,
	FACADE_CONNECTING,
	FACADE_ACCEPTED,
	FACADE_CONNECTED,	/* and then disconnected */
	FACADE_FAILED,		/* only DEVICE_REMOVAL is still delivered */
};

/**
 * struct facade_id - an id of the connection manager
 * @cm: what the consumer gets; it holds a reference on cm.device
 * @keel: the id behind it
 * @handler_lock: held while the consumer's handler runs, and by rdma_lock_handler()
 * @qp_lock: guards @qp
 * @qp: the QP from rdma_create_qp(), with a reference; the consumer may have destroyed it
 * @path: cm.route.path_rec, on RoCE
 * @min_rnr_timer: for the QP, if @has_min_rnr_timer
 * @has_min_rnr_timer: the consumer has chosen one
 * @phase: how far the consumer knows the connection to have come
 */
struct facade_id {
	struct rdma_cm_id cm;
	struct keel_cm_id *keel;
	struct mutex handler_lock;	/* see above */
	struct mutex qp_lock;		/* see above */
	struct facade_qp *qp;
	struct sa_path_rec path;
	u8 min_rnr_timer;
	bool has_min_rnr_timer;
	enum facade_phase phase;
};

static inline struct facade_id *to_facade_id(const struct rdma_cm_id *cm)
{
	return container_of(cm, struct facade_id, cm);
}

struct facade_id *facade_id_alloc(const struct rdma_cm_id *model);
int facade_id_refresh(struct facade_id *id);

#endif
