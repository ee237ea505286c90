// SPDX-License-Identifier: GPL-2.0
/*
 * What consumers import and Keel does not have. A module does not load unless every one of its
 * imports exists, though it uses these only on devices that advertise the feature, or when it is
 * told to use InfiniBand's own addressing.
 *
 * Each call that would make an object refuses with a reason. The rest take such an object, and so
 * are never reached.
 */

#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/rw.h>
#include <keel/refusal.h>

/* T10-PI */

static int refuse_integrity(const struct ib_device *device)
{
	return keel_refuse(-EOPNOTSUPP, "%s has no T10-PI", device->name);
}

struct ib_mr *ib_alloc_mr_integrity(struct ib_pd *pd, u32 max_data_sg, u32 max_metadata_sg)
{
	return ERR_PTR(refuse_integrity(pd->device));
}

int ib_map_mr_sg_pi(struct ib_mr *mr, struct scatterlist *data, int data_nents,
		    unsigned int *data_offset, struct scatterlist *metadata, int metadata_nents,
		    unsigned int *metadata_offset, unsigned int page_size)
{
	return refuse_integrity(mr->device);
}

int ib_check_mr_status(struct ib_mr *mr, u32 mask, struct ib_mr_status *status)
{
	return refuse_integrity(mr->device);
}

int rdma_rw_ctx_signature_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			       struct scatterlist *data, u32 data_nents,
			       struct scatterlist *metadata, u32 metadata_nents,
			       struct ib_sig_attrs *attrs, u64 remote_addr, u32 rkey,
			       enum dma_data_direction direction)
{
	return refuse_integrity(qp->device);
}

void rdma_rw_ctx_destroy_signature(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
				   struct scatterlist *data, u32 data_nents,
				   struct scatterlist *metadata, u32 metadata_nents,
				   enum dma_data_direction direction)
{
}

/* On-demand paging, which RDS falls back on for memory that it cannot pin */

static int refuse_paging(const struct ib_device *device)
{
	return keel_refuse(-EOPNOTSUPP, "%s has no on-demand paging", device->name);
}

struct ib_mr *ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	return ERR_PTR(refuse_paging(pd->device));
}

int ib_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		 struct ib_sge *sg_list, u32 num_sge)
{
	return refuse_paging(pd->device);
}

/* InfiniBand's connection manager and subnet administrator */

static int refuse_ib_addressing(void)
{
	return keel_refuse(-EOPNOTSUPP,
			   "there is no InfiniBand addressing: give SRP an IP address, as dest=");
}

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler handler, void *context)
{
	return ERR_PTR(refuse_ib_addressing());
}

void ib_destroy_cm_id(struct ib_cm_id *id)
{
}

int ib_cm_listen(struct ib_cm_id *id, __be64 service_id)
{
	return refuse_ib_addressing();
}

int ib_cm_notify(struct ib_cm_id *id, enum ib_event_type event)
{
	return refuse_ib_addressing();
}

int ib_cm_init_qp_attr(struct ib_cm_id *id, struct ib_qp_attr *attr, int *mask)
{
	return refuse_ib_addressing();
}

int ib_send_cm_req(struct ib_cm_id *id, struct ib_cm_req_param *param)
{
	return refuse_ib_addressing();
}

int ib_send_cm_rep(struct ib_cm_id *id, struct ib_cm_rep_param *param)
{
	return refuse_ib_addressing();
}

int ib_send_cm_rtu(struct ib_cm_id *id, const void *data, u8 length)
{
	return refuse_ib_addressing();
}

int ib_send_cm_rej(struct ib_cm_id *id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *data, u8 length)
{
	return refuse_ib_addressing();
}

int ib_send_cm_dreq(struct ib_cm_id *id, const void *data, u8 length)
{
	return refuse_ib_addressing();
}

int ib_send_cm_drep(struct ib_cm_id *id, const void *data, u8 length)
{
	return refuse_ib_addressing();
}

int ib_sa_path_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port,
		       struct sa_path_rec *rec, ib_sa_comp_mask mask, unsigned long timeout_ms,
		       gfp_t gfp, void (*callback)(int, struct sa_path_rec *, unsigned int, void *),
		       void *context, struct ib_sa_query **query)
{
	return refuse_ib_addressing();
}

/* ib_srp calls these two as it loads and unloads. They only count queries, and there are none. */
void ib_sa_register_client(struct ib_sa_client *client)
{
}

void ib_sa_unregister_client(struct ib_sa_client *client)
{
}

/* Management datagrams, by which an SRP target can be discovered */

static int refuse_management(const struct ib_device *device)
{
	return keel_refuse(-EOPNOTSUPP,
			   "%s has no device management: SRP targets need rdma_cm_port",
			   device->name);
}

int ib_modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *modify)
{
	return refuse_management(device);
}

struct ib_mad_agent *ib_register_mad_agent(struct ib_device *device, u32 port,
					   enum ib_qp_type qp_type, struct ib_mad_reg_req *request,
					   u8 rmpp_version, ib_mad_send_handler send_handler,
					   ib_mad_recv_handler recv_handler, void *context,
					   u32 flags)
{
	return ERR_PTR(refuse_management(device));
}

void ib_unregister_mad_agent(struct ib_mad_agent *agent)
{
}

struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp_active, int header_length,
					   int data_length, gfp_t gfp, u8 base_version)
{
	return ERR_PTR(refuse_management(agent->device));
}

int ib_post_send_mad(struct ib_mad_send_buf *buffer, struct ib_mad_send_buf **bad)
{
	return refuse_management(buffer->mad_agent->device);
}

void ib_free_send_mad(struct ib_mad_send_buf *buffer)
{
}

void ib_free_recv_mad(struct ib_mad_recv_wc *wc)
{
}

struct ib_ah *ib_create_ah_from_wc(struct ib_pd *pd, const struct ib_wc *wc,
				   const struct ib_grh *grh, u32 port)
{
	return ERR_PTR(refuse_management(pd->device));
}

int rdma_destroy_ah_user(struct ib_ah *ah, u32 flags, struct ib_udata *udata)
{
	return refuse_management(ah->device);
}
