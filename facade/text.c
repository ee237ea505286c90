// SPDX-License-Identifier: GPL-2.0
/* The names of statuses, events and reasons, for consumers' logs. */

#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>
#include <keel/wr.h>

static const char *const event_names[] = {
	[IB_EVENT_CQ_ERR]		= "CQ overrun",
	[IB_EVENT_QP_FATAL]		= "QP failed",
	[IB_EVENT_QP_REQ_ERR]		= "QP got an invalid request",
	[IB_EVENT_QP_ACCESS_ERR]	= "QP refused an access",
	[IB_EVENT_COMM_EST]		= "QP got its first packet",
	[IB_EVENT_SQ_DRAINED]		= "send queue drained",
	[IB_EVENT_DEVICE_FATAL]		= "device failed",
	[IB_EVENT_PORT_ACTIVE]		= "port up",
	[IB_EVENT_PORT_ERR]		= "port down",
	[IB_EVENT_SRQ_ERR]		= "SRQ failed",
	[IB_EVENT_SRQ_LIMIT_REACHED]	= "SRQ below its limit",
	[IB_EVENT_QP_LAST_WQE_REACHED]	= "QP took its last receive",
	[IB_EVENT_GID_CHANGE]		= "GIDs changed",
};

static const char *const cm_event_names[] = {
	[RDMA_CM_EVENT_ADDR_RESOLVED]	= "address found",
	[RDMA_CM_EVENT_ADDR_ERROR]	= "address not found",
	[RDMA_CM_EVENT_ROUTE_RESOLVED]	= "route found",
	[RDMA_CM_EVENT_ROUTE_ERROR]	= "route not found",
	[RDMA_CM_EVENT_CONNECT_REQUEST]	= "request",
	[RDMA_CM_EVENT_CONNECT_RESPONSE] = "response",
	[RDMA_CM_EVENT_CONNECT_ERROR]	= "connecting failed",
	[RDMA_CM_EVENT_UNREACHABLE]	= "peer unreachable",
	[RDMA_CM_EVENT_REJECTED]	= "rejected",
	[RDMA_CM_EVENT_ESTABLISHED]	= "established",
	[RDMA_CM_EVENT_DISCONNECTED]	= "disconnected",
	[RDMA_CM_EVENT_DEVICE_REMOVAL]	= "device being removed",
	[RDMA_CM_EVENT_TIMEWAIT_EXIT]	= "time-wait over",
};

/* Those that a peer gives on Ethernet. Consumers print the number beside the text. */
static const char *const roce_reasons[] = {
	[IB_CM_REJ_NO_QP]			= "the peer has no QP left",
	[IB_CM_REJ_NO_RESOURCES]		= "the peer has no resources left",
	[IB_CM_REJ_TIMEOUT]			= "the peer gave up waiting",
	[IB_CM_REJ_UNSUPPORTED]			= "the peer does not support the request",
	[IB_CM_REJ_INVALID_COMM_ID]		= "the peer does not know the connection",
	[IB_CM_REJ_INVALID_SERVICE_ID]		= "nothing listens on the port",
	[IB_CM_REJ_INVALID_TRANSPORT_TYPE]	= "the peer does not have the QP type",
	[IB_CM_REJ_STALE_CONN]			= "the peer still has an old connection to the QP",
	[IB_CM_REJ_INVALID_GID]			= "the peer does not have the address",
	[IB_CM_REJ_INVALID_MTU]			= "the MTU is too large for the peer",
	[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES]	= "the peer cannot take that many reads",
	[IB_CM_REJ_CONSUMER_DEFINED]		= "the listener refused",
};

static const char *name_in(const char *const *names, size_t count, size_t index)
{
	return index < count && names[index] ? names[index] : "unknown";
}

const char *ib_wc_status_msg(enum ib_wc_status status)
{
	return keel_wc_status_name((enum keel_wc_status)status);
}

const char *ib_event_msg(enum ib_event_type event)
{
	return name_in(event_names, ARRAY_SIZE(event_names), event);
}

const char *rdma_event_msg(enum rdma_cm_event_type event)
{
	return name_in(cm_event_names, ARRAY_SIZE(cm_event_names), event);
}

/* On iWARP the reason is an errno. */
const char *rdma_reject_msg(struct rdma_cm_id *cm, int reason)
{
	if (reason < 0)
		return reason == -ECONNRESET ? "the peer reset the connection" :
					       "the peer refused the connection";
	return name_in(roce_reasons, ARRAY_SIZE(roce_reasons), reason);
}
