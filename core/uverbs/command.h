/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_COMMAND_H
#define _KEEL_UVERBS_COMMAND_H

#include "handle.h"

#define UVERBS_MAX_HANDLES 4

#define QP_CREATE_SOURCE_QPN BIT(10)

/* The extended device query's reply. Its layout stays, however the kernel's headers grow. */
union uverbs_device_reply {
	struct ib_uverbs_ex_query_device_resp known;
	struct {
		u8 before[KEEL_UVERBS_JOB_LIMITS_OFFSET];
		struct keel_uverbs_job_limits jobs;
	};
};

/* Where a command's four parts are in the process, whichever system call brought it. */
struct uverbs_buffers {
	struct uverbs_buffer {
		void __user *address;
		size_t length;
	} in, out, provider_in, provider_out;
};

/*
 * One command in progress. Its handler sees kernel copies, padded with zeros,
 * and the objects that its table row names. The dispatcher undoes the rest.
 */
struct uverbs_call {
	struct uverbs_file *file;
	struct keel_device *dev;
	struct keel_context *ctx;
	struct keel_udata udata;
	int event_fd;			/* for a new object's events; negative for the context's */

	/* Where a command has a plain and an extended form, this is the extended one. */
	union {
		struct ib_uverbs_ex_query_device query_device;
		struct ib_uverbs_query_port query_port;
		struct ib_uverbs_reg_mr reg_mr;
		struct ib_uverbs_rereg_mr rereg_mr;
		struct ib_uverbs_alloc_mw alloc_mw;
		struct ib_uverbs_ex_create_cq create_cq;
		struct ib_uverbs_resize_cq resize_cq;
		struct ib_uverbs_req_notify_cq req_notify_cq;
		struct ib_uverbs_create_srq create_srq;
		struct ib_uverbs_modify_srq modify_srq;
		struct ib_uverbs_create_ah create_ah;
		struct ib_uverbs_ex_create_qp create_qp;
		struct ib_uverbs_ex_modify_qp modify_qp;
		struct ib_uverbs_attach_mcast mcast;
	} in;
	union {
		struct ib_uverbs_get_context_resp get_context;
		union uverbs_device_reply query_device;
		struct ib_uverbs_query_port_resp query_port;
		struct ib_uverbs_reg_mr_resp reg_mr;
		struct ib_uverbs_rereg_mr_resp rereg_mr;
		struct ib_uverbs_alloc_mw_resp alloc_mw;
		struct ib_uverbs_create_comp_channel_resp create_comp_channel;
		struct ib_uverbs_ex_create_cq_resp create_cq;
		struct ib_uverbs_resize_cq_resp resize_cq;
		struct ib_uverbs_destroy_cq_resp destroy_cq;
		struct ib_uverbs_create_srq_resp create_srq;
		struct ib_uverbs_query_srq_resp query_srq;
		struct ib_uverbs_ex_create_qp_resp create_qp;
		struct ib_uverbs_query_qp_resp query_qp;
		struct ib_uverbs_ex_modify_qp_resp modify_qp;
		u32 handle;
		u32 events_reported;
	} out;
	u32 out_length;			/* how much of out the process gets */

	/* Entered for the length of the handler, in the row's order. */
	union {
		struct keel_object *obj;
		struct keel_pd *pd;
		struct keel_mr *mr;
		struct keel_cq *cq;
		struct keel_srq *srq;
		struct keel_qp *qp;
	} arg[UVERBS_MAX_HANDLES];
	unsigned int arg_count;

	/* Released afterwards, unless the handler has passed them on and cleared them. */
	struct keel_umem *umem;
	struct keel_callbacks callbacks;

	/* Taken back if the reply cannot be delivered. */
	struct uverbs_fd fd;
	bool created;
	enum keel_object_type created_type;
	u32 created_handle;
};

typedef int uverbs_handler(struct uverbs_call *call);

/**
 * struct uverbs_command - a row of the command table
 * @run: the verb, inside the device's gate
 * @create: instead, a verb that makes an object; a row with neither destroys its first handle
 * @prepare: what may wait for userspace, and so comes before the gate
 * @in_min: the shortest request
 * @in_size: the request that we know; a plain command's provider data follows it
 * @out_min: the least room for the reply
 * @out_size: the reply that we know
 * @skip: leading bytes that the plain form has and the extended form does not
 * @without_context: whether it may come before the context exists
 * @handle_count: how many of @handles there are
 * @handles: where the request has them, after @skip, and their types
 */
struct uverbs_command {
	uverbs_handler *run;
	void *(*create)(struct uverbs_call *call);
	uverbs_handler *prepare;
	u16 in_min;
	u16 in_size;
	u16 out_min;
	u16 out_size;
	u8 skip;
	bool without_context;
	u8 handle_count;
	struct {
		u8 offset;
		u8 type;
	} handles[UVERBS_MAX_HANDLES];
};

const struct uverbs_command *uverbs_command_find(u64 number);
int uverbs_dispatch(struct uverbs_file *file, const struct uverbs_command *command,
		    const struct uverbs_buffers *buffers);

/* The same in steps, for a caller that fills in the request and delivers the reply itself. */
struct uverbs_call *uverbs_call_alloc(struct uverbs_file *file, gfp_t gfp);
int uverbs_call_run(struct uverbs_call *call, const struct uverbs_command *command);
int uverbs_call_finish(struct uverbs_call *call, int err);

/* For handlers. */
void *uverbs_call_enter(struct uverbs_call *call, enum keel_object_type type, u32 handle);

/* For both system calls. */
int uverbs_open_context(struct uverbs_file *file, struct keel_udata *udata);
int uverbs_udata_fetch(struct keel_udata *udata, const struct uverbs_buffer *in,
		       const struct uverbs_buffer *out);
int uverbs_udata_deliver(const struct keel_udata *udata);
int uverbs_copy_out(const struct uverbs_buffer *to, const void *from, size_t size);
int uverbs_check_port(u64 port);
int uverbs_decode_ah_attr(const struct ib_uverbs_ah_attr *attr, struct keel_destination *dest);

/* Each returns its new object, or ERR_PTR(). */
void *uverbs_alloc_pd(struct uverbs_call *call);
void *uverbs_reg_mr(struct uverbs_call *call);
void *uverbs_alloc_mw(struct uverbs_call *call);
void *uverbs_create_cq(struct uverbs_call *call);
void *uverbs_create_srq(struct uverbs_call *call);
void *uverbs_create_ah(struct uverbs_call *call);
void *uverbs_create_qp(struct uverbs_call *call);

uverbs_handler uverbs_get_context, uverbs_query_device, uverbs_query_port;
uverbs_handler uverbs_pin_for_reg, uverbs_pin_for_rereg, uverbs_rereg_mr;
uverbs_handler uverbs_create_comp_channel, uverbs_resize_cq, uverbs_req_notify_cq;
uverbs_handler uverbs_modify_srq, uverbs_query_srq, uverbs_modify_qp, uverbs_query_qp;
uverbs_handler uverbs_attach_mcast, uverbs_detach_mcast;

#endif
