/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_IOCTL_H
#define _KEEL_UVERBS_IOCTL_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "command.h"

/* A method's own attributes are numbered from 0. Keel's addition and the provider's two follow. */
#define UVERBS_OWN_ATTRS	22
#define UVERBS_ADDITION		UVERBS_OWN_ATTRS
#define UVERBS_PROVIDER_IN	(UVERBS_OWN_ATTRS + 1)
#define UVERBS_PROVIDER_OUT	(UVERBS_OWN_ATTRS + 2)

/* Those of a method that only one driver has are numbered from the start of the drivers' range. */
#define UVERBS_DRIVER_ATTR(id)	((id) - UVERBS_ID_DRIVER_NS)

enum uverbs_attr_kind {
	UVERBS_NONE,
	UVERBS_NUMBER,		/* 4 or 8 bytes */
	UVERBS_U32,
	UVERBS_U8,
	UVERBS_INPUT,
	UVERBS_OUTPUT,
	/* These have no length. */
	UVERBS_NEW_FD,
	UVERBS_FD,
	UVERBS_PROVIDER_HANDLE,	/* of something that is no object of the core */
	UVERBS_NEW_HANDLE,	/* always attribute 0 */
	UVERBS_HANDLE,		/* plus its enum keel_object_type */
};

#define UVERBS_HANDLE_OF(type) (UVERBS_HANDLE + KEEL_OBJECT_##type)

/* One ioctl in progress. An absent attribute is 0, or an empty buffer. */
struct uverbs_request {
	struct uverbs_file *file;
	const struct uverbs_method *method;
	struct uverbs_attr {
		struct ib_uverbs_attr __user *origin;	/* NULL if absent */
		u16 flags;
		u64 number;
		union {
			struct uverbs_buffer buffer;
			void *object;	/* of a handle, while the request is entered */
		};
	} attr[UVERBS_PROVIDER_OUT + 1];

	/* Taken back if the method then fails. */
	bool created;
	enum keel_object_type created_type;
	u32 created_handle;
};

struct uverbs_method {
	u16 object;
	u16 id;
	/* Runs outside the gate, and fills every output or fails. */
	int (*run)(struct uverbs_request *request);
	enum rdma_driver_id driver;	/* if only that one has it; see UVERBS_DRIVER_ATTR() */
	u32 required;			/* a bit for each attribute */
	u8 kinds[UVERBS_PROVIDER_OUT + 1];
};

const struct uverbs_method *uverbs_method_find(enum rdma_driver_id driver, u16 object, u16 id);

/* More rows, up to one with no function. */
extern const struct uverbs_method uverbs_create_methods[], uverbs_doorbell_methods[];
extern const struct uverbs_method uverbs_import_methods[], uverbs_job_methods[];
extern const struct uverbs_method uverbs_mr_methods[], uverbs_ru_methods[];

int uverbs_lacks_method(const struct keel_device *dev, u16 object, u16 method);
int uverbs_ru_create(struct uverbs_request *request);

/* For methods that name objects. See request.c. */
typedef void *(*uverbs_creator)(struct uverbs_request *request, struct keel_udata *udata,
				void *arg);

int uverbs_request_enter(struct uverbs_request *request);
void uverbs_request_leave(struct uverbs_request *request);
int uverbs_request_create(struct uverbs_request *request, uverbs_creator create, void *arg);
int uverbs_request_destroy(struct uverbs_request *request);
int uverbs_request_finish(struct uverbs_request *request, int err);
int uverbs_attr_fetch(const struct uverbs_attr *attr, void *value, size_t size);
int uverbs_attr_deliver(const struct uverbs_attr *attr, const void *value, size_t size);
int uverbs_describe_core(const struct uverbs_request *request, const struct uverbs_attr *vectors,
			 const struct uverbs_attr *support);

/* A number that is too large stays so: no handle is as high as U32_MAX. */
static inline u32 uverbs_attr_u32(const struct uverbs_attr *attr)
{
	return min_t(u64, attr->number, U32_MAX);
}

/* -1 if it is absent. One that is present is never negative, and need not be open. */
static inline int uverbs_attr_fd(const struct uverbs_attr *attr)
{
	return attr->origin ? min_t(u64, attr->number, INT_MAX) : -1;
}

#endif
