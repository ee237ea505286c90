// SPDX-License-Identifier: MIT
/* An event queue is always empty: there are no connections, and control calls finish at once. */

#include <poll.h>

#include "eq.h"
#include "provider.h"

static int eq_close(struct fid *fid)
{
	free(container_of(fid, struct fid_eq, fid));
	return 0;
}

static ssize_t eq_read(struct fid_eq *eq, uint32_t *event, void *buf, size_t len, uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_readerr(struct fid_eq *eq, struct fi_eq_err_entry *buf, uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_sread(struct fid_eq *eq, uint32_t *event, void *buf, size_t len, int timeout,
			uint64_t flags)
{
	poll(NULL, 0, timeout);
	return -FI_EAGAIN;
}

static struct fi_ops eq_fid_ops = CLOSE_ONLY(eq_close);

static const char *eq_strerror(struct fid_eq *eq, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	return fi_strerror(prov_errno);
}

static struct fi_ops_eq eq_ops = {
	.size		= sizeof(struct fi_ops_eq),
	.read		= eq_read,
	.readerr	= eq_readerr,
	.write		= UNSUPPORTED,
	.sread		= eq_sread,
	.strerror	= eq_strerror,
};

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
	    void *context)
{
	if ((attr->flags & FI_WRITE) || attr->wait_obj > FI_WAIT_UNSPEC)
		return refuse(EQ, FI_ENOSYS, "an event queue has no wait object, nor writes");
	*result = malloc(sizeof(**result));
	if (!*result)
		return -FI_ENOMEM;
	**result = (struct fid_eq){ { FI_CLASS_EQ, context, &eq_fid_ops }, &eq_ops };
	return 0;
}
