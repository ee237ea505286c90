// SPDX-License-Identifier: MIT
/* fi_getinfo(): what the provider offers, and whether that is what an application asks for. */

#include <stdio.h>

#include "info.h"
#include "job.h"
#include "op.h"

#define MESSAGE_CAPS	(FI_MSG | FI_TAGGED)
#define MESSAGE_WAYS	(FI_SEND | FI_RECV)
#define RMA_WAYS	(FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS	(FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS		(MESSAGE_CAPS | FI_RMA | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS		(MESSAGE_CAPS | FI_RMA | FI_RECV | FI_DIRECTED_RECV | FI_REMOTE_READ | \
			 FI_REMOTE_WRITE)
#define ALL_CAPS	(TX_CAPS | RX_CAPS | DOMAIN_CAPS)
#define RMA_MR_MODE	(FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static struct fi_tx_attr tx_attr = {
	.caps		= TX_CAPS,
	.msg_order	= FI_ORDER_SAS,
	.inject_size	= INJECT_MAX,
	.size		= SENDS_MAX,
	.iov_limit	= 1,
	.rma_iov_limit	= 1,
};

static struct fi_rx_attr rx_attr = {
	.caps		= RX_CAPS,
	.msg_order	= FI_ORDER_SAS,
	.size		= SENDS_MAX,
	.iov_limit	= 1,
};

static struct fi_ep_attr ep_attr = {
	.type			= FI_EP_RDM,
	.protocol_version	= PROTOCOL_VERSION,
	.max_msg_size		= SIZE_MAX / 2,
	.mem_tag_format		= 0xaaaaaaaaaaaaaaaa,	/* each bit is a field of its own */
	.tx_ctx_cnt		= 1,
	.rx_ctx_cnt		= 1,
};

static struct fi_domain_attr domain_attr = {
	.threading		= FI_THREAD_SAFE,
	.control_progress	= FI_PROGRESS_AUTO,
	.data_progress		= FI_PROGRESS_MANUAL,
	.resource_mgmt		= FI_RM_ENABLED,
	.av_type		= FI_AV_TABLE,
	.mr_mode		= RMA_MR_MODE,
	.mr_key_size		= sizeof(uint32_t),
	.cq_data_size		= sizeof(uint64_t),
	.max_ep_tx_ctx		= 1,
	.max_ep_rx_ctx		= 1,
	.mr_iov_limit		= 1,
	.caps			= DOMAIN_CAPS,
	.max_err_data		= ERROR_TEXT_SIZE,
};

static struct fi_fabric_attr fabric_attr;

static const struct fi_info all = {
	.caps		= ALL_CAPS,
	.tx_attr	= &tx_attr,
	.rx_attr	= &rx_attr,
	.ep_attr	= &ep_attr,
	.domain_attr	= &domain_attr,
	.fabric_attr	= &fabric_attr,
};

/* Each of these names the first hint that the provider cannot meet, or returns NULL. */

#define REQUIRE(condition, what) ((condition) ? NULL : what)

static const char *unmet_tx(const struct fi_tx_attr *asked)
{
	return REQUIRE(!(asked->caps & ~ALL_CAPS), "a transmit capability") ?:
	       REQUIRE(!(asked->op_flags & ~TX_FLAGS), "a transmit flag") ?:
	       REQUIRE(!(asked->msg_order & ~tx_attr.msg_order), "an order of messages") ?:
	       REQUIRE(!asked->comp_order, "an order of completions") ?:
	       REQUIRE(asked->inject_size <= tx_attr.inject_size, "the inject size") ?:
	       REQUIRE(asked->size <= tx_attr.size, "the transmit queue's size") ?:
	       REQUIRE(asked->iov_limit <= 1 && asked->rma_iov_limit <= 1, "a list of buffers");
}

static const char *unmet_rx(const struct fi_rx_attr *asked)
{
	return REQUIRE(!(asked->caps & ~ALL_CAPS), "a receive capability") ?:
	       REQUIRE(!(asked->op_flags & ~FI_COMPLETION), "a receive flag") ?:
	       REQUIRE(!(asked->msg_order & ~rx_attr.msg_order), "an order of messages") ?:
	       REQUIRE(!asked->comp_order, "an order of completions") ?:
	       REQUIRE(asked->size <= rx_attr.size, "the receive queue's size") ?:
	       REQUIRE(asked->iov_limit <= 1, "a list of buffers");
}

static const char *unmet_ep(const struct fi_ep_attr *asked)
{
	return REQUIRE(!asked->type || asked->type == FI_EP_RDM, "the type of endpoint") ?:
	       REQUIRE(!asked->protocol && asked->protocol_version <= PROTOCOL_VERSION,
		       "the protocol") ?:
	       REQUIRE(asked->max_msg_size <= ep_attr.max_msg_size, "the size of messages") ?:
	       REQUIRE(!asked->max_order_raw_size && !asked->max_order_war_size &&
		       !asked->max_order_waw_size, "an order of data") ?:
	       REQUIRE(asked->tx_ctx_cnt <= 1 && asked->rx_ctx_cnt <= 1, "several contexts") ?:
	       REQUIRE(!asked->auth_key_size, "an authorisation key");
}

static const char *unmet_domain(const struct fi_domain_attr *asked)
{
	return REQUIRE(asked->data_progress != FI_PROGRESS_AUTO, "automatic progress") ?:
	       REQUIRE(!(asked->caps & ~DOMAIN_CAPS), "a capability of the domain") ?:
	       REQUIRE(asked->cq_data_size <= domain_attr.cq_data_size, "the size of CQ data") ?:
	       REQUIRE(asked->max_ep_tx_ctx <= 1 && asked->max_ep_rx_ctx <= 1 &&
		       !asked->max_ep_stx_ctx && !asked->max_ep_srx_ctx, "several contexts") ?:
	       REQUIRE(!asked->cntr_cnt, "counters") ?:
	       REQUIRE(asked->mr_iov_limit <= 1, "a list of buffers") ?:
	       REQUIRE(!asked->auth_key_size, "an authorisation key");
}

/* Messages need no registration, so only RMA asks anything of the application. */
static bool can_register(const struct fi_info *hints)
{
	return !hints->domain_attr || (hints->domain_attr->mr_mode & RMA_MR_MODE) == RMA_MR_MODE;
}

static const char *unmet(const struct fi_info *hints)
{
	return (hints->ep_attr ? unmet_ep(hints->ep_attr) : NULL) ?:
	       REQUIRE(!(hints->caps & ~ALL_CAPS), "a capability") ?:
	       REQUIRE(!(hints->caps & (FI_RMA | RMA_WAYS)) || can_register(hints),
		       "RMA without FI_MR_VIRT_ADDR, FI_MR_ALLOCATED and FI_MR_PROV_KEY") ?:
	       REQUIRE(!hints->addr_format && !hints->src_addr &&
		       (!hints->dest_addr || hints->dest_addrlen == sizeof(struct name)),
		       "an address") ?:
	       (hints->tx_attr ? unmet_tx(hints->tx_attr) : NULL) ?:
	       (hints->rx_attr ? unmet_rx(hints->rx_attr) : NULL) ?:
	       (hints->domain_attr ? unmet_domain(hints->domain_attr) : NULL);
}

/* A primary capability comes only if it is asked for, and in all directions unless some are. */
static uint64_t choose_caps(const struct fi_info *hints)
{
	uint64_t caps = hints->caps;

	if (!(caps & (MESSAGE_CAPS | FI_RMA)))
		caps |= MESSAGE_CAPS | (can_register(hints) ? FI_RMA : 0);
	if ((caps & MESSAGE_CAPS) && !(caps & MESSAGE_WAYS))
		caps |= MESSAGE_WAYS;
	if ((caps & FI_RMA) && !(caps & RMA_WAYS))
		caps |= RMA_WAYS;
	return caps | DOMAIN_CAPS;
}

static bool follow_hints(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *asked = hints->domain_attr;
	struct fi_domain_attr *domain = info->domain_attr;

	info->caps = choose_caps(hints);
	info->tx_attr->caps &= info->caps;
	info->rx_attr->caps &= info->caps;
	info->tx_attr->op_flags = hints->tx_attr ? hints->tx_attr->op_flags : 0;
	info->rx_attr->op_flags = hints->rx_attr ? hints->rx_attr->op_flags : 0;
	if (!can_register(hints))
		domain->mr_mode = 0;
	if (asked) {
		domain->threading = asked->threading ?: domain->threading;
		domain->control_progress = asked->control_progress ?: domain->control_progress;
		domain->av_type = asked->av_type ?: domain->av_type;
	}
	if (!hints->dest_addr)
		return true;
	info->dest_addrlen = hints->dest_addrlen;
	info->dest_addr = malloc(info->dest_addrlen);
	if (info->dest_addr)
		memcpy(info->dest_addr, hints->dest_addr, info->dest_addrlen);
	return info->dest_addr;
}

static bool describe_job(struct fi_info *info, const struct job *job)
{
	struct fi_domain_attr *domain = info->domain_attr;
	struct ibv_device_attr device = {};
	char name[sizeof("job-4294967295")];

	ibv_query_device(job->context, &device);
	domain->mr_cnt = device.max_mr;
	domain->ep_cnt = job_count_own_entries(job);
	domain->tx_ctx_cnt = domain->ep_cnt;
	domain->rx_ctx_cnt = domain->ep_cnt;
	domain->cq_cnt = 2 * domain->ep_cnt;
	domain->name = strdup(ibv_get_device_name(job->context->device));
	snprintf(name, sizeof(name), "job-%u", job->id);
	info->fabric_attr->name = strdup(name);
	return domain->name && info->fabric_attr->name;
}

static const char *unmet_by_job(const struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *asked = hints->domain_attr ?: info->domain_attr;
	const char *fabric = hints->fabric_attr ? hints->fabric_attr->name : NULL;
	const struct fi_domain_attr *domain = info->domain_attr;

	return REQUIRE(!fabric || !strcmp(fabric, info->fabric_attr->name), "another job") ?:
	       REQUIRE(!asked->name || !strcmp(asked->name, domain->name), "another device") ?:
	       REQUIRE(asked->ep_cnt <= domain->ep_cnt, "more endpoints than slots") ?:
	       REQUIRE(asked->mr_cnt <= domain->mr_cnt, "more regions than the device has");
}

/* libfabric asks every provider about everything, so this is no warning. */
static int decline(const char *what)
{
	FI_INFO(&keel_provider, FI_LOG_CORE, "cannot offer what is asked for: %s\n", what);
	return -FI_ENODATA;
}

int info_get(uint32_t version, const char *node, const char *service, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **result)
{
	const char *lacking = REQUIRE(version >= FI_VERSION(1, 5), "an interface before 1.5") ?:
			      (hints ? unmet(hints) : NULL) ?:
			      REQUIRE(!node && !service, "a node or a service");
	struct fi_info *info;
	struct job job;
	int err = 0;

	if (lacking)
		return decline(lacking);
	if (job_join(&job))
		return -FI_ENODATA;
	info = fi_dupinfo(&all);
	if (!info || !describe_job(info, &job) || (hints && !follow_hints(info, hints)))
		err = -FI_ENOMEM;
	else if (hints && unmet_by_job(info, hints))
		err = decline(unmet_by_job(info, hints));
	job_leave(&job);
	if (err)
		fi_freeinfo(info);
	else
		*result = info;
	return err;
}
