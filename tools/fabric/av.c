// SPDX-License-Identifier: MIT

#include <arpa/inet.h>
#include <stdio.h>

#include "av.h"

static struct av *to_av(struct fid *fid)
{
	return container_of(fid, struct av, fid.fid);
}

static int check_name(const struct job *job, const struct name *name)
{
	uint32_t index = le32toh(name->index);
	struct name ours;
	int err;

	if (!name->epoch)
		return refuse(AV, FI_EINVAL, "that is not the address of an endpoint");
	if (le32toh(name->job) != job->id)
		return refuse(AV, FI_EACCES, "the address is of job %u, and this is job %u",
			      le32toh(name->job), job->id);
	err = index < job->entries ? job_name_of(job, index, le32toh(name->epoch), &ours) : -ENOENT;
	if (err && err != -ENOENT)
		return refuse(AV, -err, "cannot read the table of job %u: %s", job->id,
			      strerror(-err));
	if (err || memcmp(name, &ours, sizeof(ours)))
		return refuse(AV, FI_EADDRNOTAVAIL, "entry %u of job %u differs between hosts; %s",
			      index, job->id, "each needs the same peers, with the same addresses");
	return 0;
}

static int find_free_slot(struct av *av)
{
	size_t size = 2 * av->size ?: 16;
	struct address *slots;

	while (av_find(av, av->first_free))
		av->first_free++;
	if (av->first_free < av->size)
		return 0;
	slots = reallocarray(av->slots, size, sizeof(*slots));
	if (!slots)
		return -FI_ENOMEM;
	memset(slots + av->size, 0, (size - av->size) * sizeof(*slots));
	av->slots = slots;
	av->size = size;
	return 0;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addrs,
		     uint64_t flags, void *context)
{
	struct av *av = to_av(&fid->fid);
	int inserted = 0;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	guard_domain(av->domain);
	for (size_t i = 0; i < count; i++) {
		struct name name;
		int err;

		memcpy(&name, names + i * sizeof(name), sizeof(name));
		err = check_name(&av->domain->job, &name) ?: find_free_slot(av);
		if (!err)
			av->slots[av->first_free] =
				(struct address){ le32toh(name.index), le32toh(name.epoch) };
		if (addrs)
			addrs[i] = err ? FI_ADDR_NOTAVAIL : av->first_free;
		if (flags & FI_SYNC_ERR)
			((int *)context)[i] = -err;
		inserted += !err;
	}
	return inserted;
}

static int av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	struct av *av = to_av(&fid->fid);

	if (flags)
		return -FI_EBADFLAGS;
	guard_domain(av->domain);
	for (size_t i = 0; i < count; i++) {
		struct address *address = av_find(av, addrs[i]);

		if (!address)
			return -FI_EINVAL;
		address->epoch = 0;
		av->first_free = MIN(av->first_free, addrs[i]);
	}
	return 0;
}

/* As much of it as fits. */
int av_copy_name(const struct name *name, void *addr, size_t *addrlen)
{
	size_t room = *addrlen;

	if (room)
		memcpy(addr, name, MIN(room, sizeof(*name)));
	*addrlen = sizeof(*name);
	return room < sizeof(*name) ? -FI_ETOOSMALL : 0;
}

static int av_lookup(struct fid_av *fid, fi_addr_t fi_addr, void *addr, size_t *addrlen)
{
	struct av *av = to_av(&fid->fid);
	const struct address *address;
	struct name name;
	int err;

	guard_domain(av->domain);
	address = av_find(av, fi_addr);
	if (!address)
		return -FI_EINVAL;
	err = job_name_of(&av->domain->job, address->index, address->epoch, &name);

	/* Unlike fi_getname(), this call may cut the address short and succeed. */
	if (!err)
		av_copy_name(&name, addr, addrlen);
	return err;
}

static const char *av_straddr(struct fid_av *fid, const void *addr, char *buf, size_t *len)
{
	char host[INET6_ADDRSTRLEN];
	struct name name;

	memcpy(&name, addr, sizeof(name));
	*len = 1 + snprintf(buf, *len, "keel://[%s]:%u/job/%u/entry/%u",
			    inet_ntop(AF_INET6, name.gid, host, sizeof(host)), le32toh(name.qpn),
			    le32toh(name.job), le32toh(name.index));
	return buf;
}

static int av_close(struct fid *fid)
{
	struct av *av = to_av(fid);

	guard_domain(av->domain);
	if (av->endpoints)
		return -FI_EBUSY;
	av->domain->children--;
	free(av->slots);
	free(av);
	return 0;
}

static struct fi_ops av_fid_ops = CLOSE_ONLY(av_close);

static struct fi_ops_av av_ops = {
	.size		= sizeof(struct fi_ops_av),
	.insert		= av_insert,
	.insertsvc	= UNSUPPORTED,
	.insertsym	= UNSUPPORTED,
	.remove		= av_remove,
	.lookup		= av_lookup,
	.straddr	= av_straddr,
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
	    void *context)
{
	struct av *av;

	if (attr->name || attr->rx_ctx_bits || (attr->flags & ~FI_SYMMETRIC))
		return refuse(AV, FI_ENOSYS, "an address vector has no name, contexts or events");
	av = malloc(sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	*av = (struct av){
		.fid	= { { FI_CLASS_AV, context, &av_fid_ops }, &av_ops },
		.domain	= to_domain(&domain->fid),
	};
	attr->type = attr->type ?: FI_AV_TABLE;
	*result = &av->fid;

	guard_domain(av->domain);
	av->domain->children++;
	return 0;
}
