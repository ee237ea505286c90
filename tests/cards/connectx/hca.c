// SPDX-License-Identifier: GPL-2.0
/* Bringing a function up and down, and its capabilities. */
#include "connectx.h"

enum { CAP_GENERAL, CAP_ETHERNET, CAP_ATOMIC = 3, CAP_ROCE, CAP_FLOW_TABLE = 7 };

#define GENERAL(name)	.type = CAP_GENERAL, FIELD(cmd_hca_cap, name)
#define ETHERNET(name)	.type = CAP_ETHERNET, FIELD(per_protocol_networking_offload_caps, name)
#define ATOMIC(name)	.type = CAP_ATOMIC, FIELD(atomic_caps, name)
#define ROCE(name)	.type = CAP_ROCE, FIELD(roce_cap, name)
#define STEERING(name)	.type = CAP_FLOW_TABLE, \
			FIELD(flow_table_nic_cap, flow_table_properties_nic_receive.name)

static const struct capability {
	int type;
	struct field field;
	u32 value;
	enum { FIXED, LOWERED, RAISED } by_driver;	/* a raised one starts as 0 */
} capabilities[] = {
	{ GENERAL(port_type), MLX5_CAP_PORT_TYPE_ETH },
	{ GENERAL(num_ports), 1 },
	{ GENERAL(roce), 1, LOWERED },
	{ GENERAL(roce_rw_supported), 1 },
	{ GENERAL(rc), 1 },
	{ GENERAL(uc), 1 },
	{ GENERAL(ud), 1 },
	{ GENERAL(xrc), 1 },
	{ GENERAL(atomic), 1 },
	{ GENERAL(qkv), 1 },
	{ GENERAL(log_max_qp), 17, LOWERED },
	{ GENERAL(log_max_qp_sz), LOG_MAX_QUEUE },
	{ GENERAL(log_max_srq), 23 },
	{ GENERAL(log_max_rmp), 23 },
	{ GENERAL(log_max_srq_sz), LOG_MAX_QUEUE },
	{ GENERAL(log_max_wq_sz), LOG_MAX_QUEUE },
	{ GENERAL(max_wqe_sz_sq), WQE_MAX },
	{ GENERAL(max_wqe_sz_rq), WQE_MAX / 2 },
	{ GENERAL(log_max_msg), LOG_MAX_MESSAGE },
	{ GENERAL(log_max_ra_req_qp), LOG_MAX_READS },
	{ GENERAL(log_max_ra_res_qp), LOG_MAX_READS },
	{ GENERAL(local_ca_ack_delay), 16 },
	{ GENERAL(log_max_cq), 23 },
	{ GENERAL(log_max_cq_sz), LOG_MAX_CQ },
	{ GENERAL(cqe_version), 1 },
	{ GENERAL(cq_moderation), 1 },
	{ GENERAL(cq_oi), 1 },
	{ GENERAL(sctr_data_cqe), 1 },
	{ GENERAL(log_max_eq), 7 },
	{ GENERAL(log_max_eq_sz), 22 },
	{ GENERAL(log_max_pd), 23 },
	{ GENERAL(log_max_xrcd), 23 },
	{ GENERAL(log_max_mkey), 23 },
	{ GENERAL(log_max_mrw_sz), 47 },
	{ GENERAL(log_max_klm_list_size), LOG_MAX_LIST },
	{ GENERAL(log_pg_sz), LOG_PAGE_SIZE },
	{ GENERAL(umr_extended_translation_offset), 1 },
	{ GENERAL(umr_indirect_mkey_disabled), 1 },
	{ GENERAL(umr_fence), 1 },			/* the small one is enough */
	{ GENERAL(terminate_scatter_list_mkey), 1 },
	{ GENERAL(ats), 1 },
	{ GENERAL(relaxed_ordering_write), 1 },
	{ GENERAL(relaxed_ordering_read_pci_enabled), 1 },
	{ GENERAL(relaxed_ordering_write_umr), 1 },
	{ GENERAL(relaxed_ordering_read_umr), 1 },
	{ GENERAL(log_max_mcg), 16 },
	{ GENERAL(max_qp_mcg), 240 },
	{ GENERAL(uar_sz), LOG_UARS + LOG_PAGE_SIZE - 20 },
	{ GENERAL(num_of_uars_per_page), 1 },
	{ GENERAL(bf), 1 },
	{ GENERAL(log_bf_reg_size), 9 },
	{ GENERAL(disable_local_lb_uc), 1 },
	{ GENERAL(disable_local_lb_mc), 1 },
	{ GENERAL(vport_counters), 1 },
	{ GENERAL(cc_query_allowed), 1 },
	{ GENERAL(max_qp_cnt), 200 },
	{ GENERAL(rts2rts_qp_counters_set_id), 1 },
	{ GENERAL(out_of_seq_cnt), 1 },
	{ GENERAL(retransmission_q_counters), 1 },
	{ GENERAL(enhanced_error_q_counters), 1 },
	{ GENERAL(eth_net_offloads), 1 },
	{ GENERAL(nic_flow_table), 1 },
	{ GENERAL(log_max_transport_domain), 16 },
	{ GENERAL(log_max_sq), 16 },
	{ GENERAL(log_max_rq), 16 },
	{ GENERAL(log_max_tir), 16 },
	{ GENERAL(log_max_tis), 16 },
	{ GENERAL(log_max_rqt), 16 },
	{ GENERAL(log_max_rqt_size), 11 },
	{ GENERAL(log_max_current_uc_list), LOG_MAX_MACS, LOWERED },
	{ GENERAL(log_max_current_mc_list), 10 },
	{ GENERAL(log_max_vlan_list), 10 },

	{ ETHERNET(csum_cap), 1 },
	{ ETHERNET(cqe_checksum_full), 1 },
	{ ETHERNET(vlan_cap), 1 },
	{ ETHERNET(max_lso_cap), 17 },
	{ ETHERNET(rss_ind_tbl_cap), 11 },
	{ ETHERNET(self_lb_en_modifiable), 1 },

	{ ATOMIC(atomic_operations), 3 },		/* compare and swap, fetch and add */
	{ ATOMIC(atomic_size_qp), MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES },
	{ ATOMIC(supported_atomic_req_8B_endianness_mode_1), 1 },
	{ ATOMIC(atomic_req_8B_endianness_mode), 1, RAISED },

	{ ROCE(roce_version), BIT(0) | BIT(2) },	/* 1 and 2 */
	{ ROCE(l3_type), BIT(0) | BIT(1) | BIT(2) },	/* GRH, IPv4 and IPv6 */
	{ ROCE(roce_address_table_size), ROCE_GIDS - 1 },
	{ ROCE(r_roce_dest_udp_port), ROCE_UDP_PORT },
	{ ROCE(r_roce_min_src_udp_port), FIRST_UDP_PORT },
	{ ROCE(r_roce_max_src_udp_port), 0xffff },
	{ ROCE(sw_r_roce_src_udp_port), 1, RAISED },
	{ ROCE(qp_ts_format), MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING_AND_REAL_TIME },

	{ STEERING(ft_support), 1 },
	{ STEERING(flow_modify_en), 1 },
	{ STEERING(modify_root), 1 },
	{ STEERING(identified_miss_table_mode), 1 },
	{ STEERING(flow_table_modify), 1 },
	{ STEERING(max_ft_level), 127 },
	{ STEERING(log_max_ft_size), 20 },
	{ STEERING(log_max_ft_num), 16 },
	{ STEERING(log_max_flow), 20 },
	{ STEERING(log_max_destination), 6 },
	{ STEERING(ft_field_support.outer_ip_version), 1 },
	{}
};

/* How each type of function differs from that. */
static const struct capability *const variations[FUNCTION_TYPES] = {
	[TYPE_ETHERNET] = (const struct capability[]){ {} },
	[TYPE_INFINIBAND] = (const struct capability[]){
		{ GENERAL(port_type), MLX5_CAP_PORT_TYPE_IB },
		{ GENERAL(roce), 0 },
		{}
	},
	[TYPE_BONDABLE] = (const struct capability[]){
		{ GENERAL(vport_group_manager), 1 },
		{ GENERAL(lag_master), 1 },
		{ GENERAL(num_lag_ports), CARD_PORTS },
		{ GENERAL(lag_tx_port_affinity), 1 },
		{ GENERAL(init2_lag_tx_port_affinity), 1 },
		{}
	},
	[TYPE_VIRTUAL] = (const struct capability[]){
		{ GENERAL(uar_sz), LOG_VF_UARS + LOG_PAGE_SIZE - 20 },
		{ GENERAL(num_lag_ports), CARD_PORTS },
		{ GENERAL(lag_tx_port_affinity), 1 },
		{}
	},
	[TYPE_NO_UMR] = (const struct capability[]){
		{ GENERAL(umr_modify_entity_size_disabled), 1 },
		{}
	},
};

static void fill_caps(const struct function *fn, int type, u8 *caps, bool maximum)
{
	for (const struct capability *cap = capabilities; cap->value; cap++)
		if (cap->type == type && (maximum || cap->by_driver != RAISED))
			set_field(caps, cap->field, cap->value);
	if (type != CAP_GENERAL)
		return;
	for (const struct capability *cap = variations[fn->type]; cap->field.width; cap++)
		set_field(caps, cap->field, cap->value);
	if (fn->type == TYPE_BONDABLE)
		SET(cmd_hca_cap, caps, native_port_num, fn->index + 1);
}

void hca_reset(struct function *fn)
{
	objects_free(fn, true);
	memset(fn->roce.gids, 0, sizeof(fn->roce.gids));
	fn->fw = (struct firmware){ .port_mtu = ETH_FRAME_LEN + 8 };
}

void enable_hca(struct command *cmd)
{
	hca_reset(cmd->fn);
	for (int type = 0; type < CAP_TYPES; type++)
		fill_caps(cmd->fn, type, cmd->fn->fw.caps[type], false);
	cmd->fn->fw.enabled = true;
}

void disable_hca(struct command *cmd)
{
	hca_reset(cmd->fn);
}

void init_hca(struct command *cmd)
{
	cmd->fn->fw.initialized = true;
}

void teardown_hca(struct command *cmd)
{
	struct function *fn = cmd->fn;

	objects_free(fn, false);
	for (enum object_kind kind = 0; kind < KINDS; kind++)
		if (fn->count[kind])
			violation("port %u: TEARDOWN_HCA: %u of the kind %s were left behind",
				  fn->index, fn->count[kind], kind_names[kind]);
	objects_free(fn, true);
	fn->fw.initialized = false;
}

void query_issi(struct command *cmd)
{
	SET(query_issi_out, cmd->out, supported_issi_dw0, BIT(1));
}

void query_adapter(struct command *cmd)
{
	static const char board[] = "KEEL_EMULATED";
	u8 *adapter = AT(query_adapter_out, cmd->out, query_adapter_struct);

	SET(query_adapter_param_block, adapter, ieee_vendor_id, 0x02c9);
	memcpy(AT(query_adapter_param_block, adapter, vsd_contd_psid), board, sizeof(board));
}

void query_hca_cap(struct command *cmd)
{
	u32 type = GET(query_hca_cap_in, cmd->in, op_mod) >> 1;
	u8 *caps = AT(query_hca_cap_out, cmd->out, capability);

	if (!expect(cmd, type < CAP_TYPES))
		return;
	if (GET(query_hca_cap_in, cmd->in, op_mod) & 1)
		memcpy(caps, cmd->fn->fw.caps[type], CAP_SIZE);
	else
		fill_caps(cmd->fn, type, caps, true);
}

void set_hca_cap(struct command *cmd)
{
	u32 type = GET(set_hca_cap_in, cmd->in, op_mod) >> 1;
	const u8 *caps = AT(set_hca_cap_in, cmd->in, capability);

	require(cmd, !cmd->fn->fw.initialized, STATUS_BAD_SYSTEM_STATE, "it is too late");
	for (const struct capability *cap = capabilities; cap->value; cap++)
		if (cap->type == type && cap->by_driver &&
		    expect(cmd, get_field(caps, cap->field) <= cap->value))
			copy_field(cmd->fn->fw.caps[type], caps, cap->field);
}
