// SPDX-License-Identifier: GPL-2.0
/*
 * Compares keel_broadcom's firmware structures with those in the BTF of bnxt_re, which
 * must be loaded. Every byte of ours is in a member that is checked, or in an unused one.
 * Ours are those of Linux 6.12. With the argument "later", theirs may have grown, or gone.
 */
#include <linux/btf.h>

#include "lib/check.h"
#include "../../drivers/broadcom/firmware.h"

#define BTF_DIR "/sys/kernel/btf/"

struct member {
	struct field ours;
	const char *theirs;		/* MEMBER, or STRUCT.MEMBER in another structure */
	bool is_part;			/* ours is only the start of theirs */
};

struct layout {
	const char *ours;
	size_t size;
	const char *theirs;
	struct member members[40];
};

#define STRUCT(type)		"bc_" #type, sizeof(struct bc_##type)
#define SAME(type, name, their)	{ FIELD(struct bc_##type, name), #their }
#define PART(type, name, their)	{ FIELD(struct bc_##type, name), #their, true }
/* Unused, or a header, which has a layout of its own. */
#define SKIP(type, name)	{ FIELD(struct bc_##type, name) }

static const struct layout layouts[] = {
	{ STRUCT(message), "input", {
		SAME(message, type, req_type), SAME(message, answer_ring, cmpl_ring),
		SAME(message, target, target_id), SKIP(message, unused1), SKIP(message, unused2),
	} },
	{ STRUCT(get_version), "hwrm_ver_get_input", {
		SKIP(get_version, message), SAME(get_version, major, hwrm_intf_maj),
		SAME(get_version, minor, hwrm_intf_min), SAME(get_version, update, hwrm_intf_upd),
		SKIP(get_version, unused),
	} },
	{ STRUCT(version), "hwrm_ver_get_output", {
		SAME(version, major, hwrm_intf_major), SAME(version, minor, hwrm_intf_minor),
		SAME(version, build, hwrm_intf_build), SAME(version, patch, hwrm_intf_patch),
		SAME(version, longest_command, max_req_timeout), SKIP(version, unused1),
		SKIP(version, unused2), SKIP(version, unused3),
	} },
	{ STRUCT(get_function), "hwrm_func_qcaps_input", {
		SKIP(get_function, message), SAME(get_function, function, fid),
		SKIP(get_function, unused),
	} },
	{ STRUCT(get_function), "hwrm_func_qcfg_input", {
		SKIP(get_function, message), SAME(get_function, function, fid),
		SKIP(get_function, unused),
	} },
	{ STRUCT(abilities), "hwrm_func_qcaps_output", {
		SAME(abilities, flags, flags), SAME(abilities, vfs, max_vfs),
		SKIP(abilities, unused1), SKIP(abilities, unused2), SKIP(abilities, unused3),
	} },
	{ STRUCT(settings), "hwrm_func_qcfg_output", {
		SAME(settings, ethernet_doorbell_kib, l2_doorbell_bar_size_kb),
		SKIP(settings, unused1), SKIP(settings, unused2),
	} },
	{ STRUCT(alloc_ring), "hwrm_ring_alloc_input", {
		SKIP(alloc_ring, message), SAME(alloc_ring, type, ring_type),
		SAME(alloc_ring, root, page_tbl_addr), SAME(alloc_ring, page_shift, page_size),
		SAME(alloc_ring, levels, page_tbl_depth), SAME(alloc_ring, entries, length),
		SAME(alloc_ring, vector, logical_id), SAME(alloc_ring, interrupt_mode, int_mode),
		SKIP(alloc_ring, unused1), SKIP(alloc_ring, unused2), SKIP(alloc_ring, unused3),
		SKIP(alloc_ring, unused4), SKIP(alloc_ring, unused5), SKIP(alloc_ring, unused6),
	} },
	{ STRUCT(new_ring), "hwrm_ring_alloc_output", {
		SAME(new_ring, number, ring_id), SKIP(new_ring, unused1), SKIP(new_ring, unused2),
	} },
	{ STRUCT(free_ring), "hwrm_ring_free_input", {
		SKIP(free_ring, message), SAME(free_ring, type, ring_type),
		SAME(free_ring, number, ring_id), SKIP(free_ring, unused1),
		SKIP(free_ring, unused2),
	} },
	{ STRUCT(alloc_statistics), "hwrm_stat_ctx_alloc_input", {
		SKIP(alloc_statistics, message), SAME(alloc_statistics, address, stats_dma_addr),
		SAME(alloc_statistics, period_ms, update_period_ms),
		SAME(alloc_statistics, flags, stat_ctx_flags),
		SAME(alloc_statistics, size, stats_dma_length), SKIP(alloc_statistics, unused1),
		SKIP(alloc_statistics, unused2),
	} },
	{ STRUCT(new_statistics), "hwrm_stat_ctx_alloc_output", {
		SAME(new_statistics, number, stat_ctx_id), SKIP(new_statistics, unused1),
		SKIP(new_statistics, unused2),
	} },
	{ STRUCT(free_statistics), "hwrm_stat_ctx_free_input", {
		SKIP(free_statistics, message), SAME(free_statistics, number, stat_ctx_id),
		SKIP(free_statistics, unused),
	} },
	{ STRUCT(mailbox), "cmdq_init", {
		SAME(mailbox, queue, cmdq_pbl), SAME(mailbox, slots_times_4, cmdq_size_cmdq_lvl),
		SAME(mailbox, reply_ring, creq_ring_id), SAME(mailbox, producer, prod_idx),
	} },
	{ STRUCT(header), "cmdq_base", {
		SAME(header, opcode, opcode), SAME(header, slots, cmd_size),
		SAME(header, flags, flags), SAME(header, cookie, cookie),
		SAME(header, answer_slots, resp_size), SAME(header, answer_address, resp_addr),
		SKIP(header, unused),
	} },
	{ STRUCT(about), "cmdq_destroy_qp", {
		SKIP(about, header), SAME(about, number, qp_cid),
		SAME(about, number, cmdq_query_qp.qp_cid),
		SAME(about, number, cmdq_destroy_cq.cq_cid),
		SAME(about, number, cmdq_destroy_srq.srq_cid),
		SAME(about, number, cmdq_destroy_ah.ah_cid),
		SAME(about, number, cmdq_query_roce_stats_ext.function_id), SKIP(about, unused),
	} },
	{ STRUCT(start), "cmdq_initialize_fw", {
		SKIP(start, header), SAME(start, doorbell_page_order, log2_dbr_pg_size),
		SAME(start, statistics, stat_ctx_id), SKIP(start, unused1), SKIP(start, unused2),
	} },
	{ STRUCT(share_with_vfs), "cmdq_set_func_resources", {
		SKIP(share_with_vfs, header), SAME(share_with_vfs, qps, number_of_qp),
		SAME(share_with_vfs, keys, number_of_mrw),
		SAME(share_with_vfs, srqs, number_of_srq),
		SAME(share_with_vfs, cqs, number_of_cq),
		SAME(share_with_vfs, vf_qps, max_qp_per_vf),
		SAME(share_with_vfs, vf_keys, max_mrw_per_vf),
		SAME(share_with_vfs, vf_srqs, max_srq_per_vf),
		SAME(share_with_vfs, vf_cqs, max_cq_per_vf),
		SAME(share_with_vfs, vf_gids, max_gid_per_vf), SKIP(share_with_vfs, unused),
	} },
	{ STRUCT(limits), "creq_query_func_resp_sb", {
		SAME(limits, qps, max_qp), SAME(limits, qp_entries, max_qp_wr),
		SAME(limits, features, dev_cap_flags), SAME(limits, cqs, max_cq),
		SAME(limits, cq_entries, max_cqe), SAME(limits, srq_segments, max_srq_sge),
		SAME(limits, reads_out, max_qp_rd_atom),
		SAME(limits, reads_in, max_qp_init_rd_atom), SAME(limits, keys, max_mr),
		SAME(limits, ahs, max_ah), SAME(limits, srq_entries, max_srq_wr),
		SAME(limits, srqs, max_srq), SAME(limits, gids, max_gid),
		SAME(limits, doorbell_pages, max_dpi), SAME(limits, features2, dev_cap_ext_flags),
		SAME(limits, features3, dev_cap_ext_flags_2), SKIP(limits, unused1),
		SKIP(limits, unused2), SKIP(limits, unused3), SKIP(limits, unused4),
		SKIP(limits, unused5), SKIP(limits, unused6), SKIP(limits, unused7),
		SKIP(limits, unused8), SKIP(limits, unused9),
	} },
	{ STRUCT(create_qp), "cmdq_create_qp", {
		SKIP(create_qp, header), SAME(create_qp, handle, qp_handle),
		SAME(create_qp, flags, qp_flags), SAME(create_qp, service, type),
		SAME(create_qp, sq_levels, sq_pg_size_sq_lvl),
		SAME(create_qp, rq_levels, rq_pg_size_rq_lvl), SAME(create_qp, page, dpi),
		SAME(create_qp, sq_entries, sq_size), SAME(create_qp, rq_entries, rq_size),
		SAME(create_qp, sq_segments, sq_fwo_sq_sge),
		SAME(create_qp, rq_segments, rq_fwo_rq_sge), SAME(create_qp, send_cq, scq_cid),
		SAME(create_qp, recv_cq, rcq_cid), SAME(create_qp, srq, srq_cid),
		SAME(create_qp, pd, pd_id), SAME(create_qp, sq_root, sq_pbl),
		SAME(create_qp, rq_root, rq_pbl), SAME(create_qp, reads_in, irrq_addr),
		SAME(create_qp, reads_out, orrq_addr), SKIP(create_qp, unused1),
		SKIP(create_qp, unused2),
	} },
	{ STRUCT(modify_qp), "cmdq_modify_qp", {
		SKIP(modify_qp, header), SAME(modify_qp, mask, modify_mask),
		SAME(modify_qp, number, qp_cid),
		SAME(modify_qp, state_and_network, network_type_en_sqd_async_notify_new_state),
		SAME(modify_qp, access, access), SAME(modify_qp, pkey, pkey),
		SAME(modify_qp, qkey, qkey), SAME(modify_qp, dgid, dgid),
		SAME(modify_qp, flow_label, flow_label), SAME(modify_qp, source, sgid_index),
		SAME(modify_qp, hop_limit, hop_limit),
		SAME(modify_qp, path_dscp, traffic_class), SAME(modify_qp, dmac, dest_mac),
		SAME(modify_qp, dscp_and_ecn, tos_dscp_tos_ecn),
		SAME(modify_qp, tag, vlan_pcp_vlan_dei_vlan_id),
		SAME(modify_qp, mtu, path_mtu_pingpong_push_enable),
		SAME(modify_qp, timeout, timeout), SAME(modify_qp, retry_cnt, retry_cnt),
		SAME(modify_qp, rnr_retry, rnr_retry),
		SAME(modify_qp, min_rnr_timer, min_rnr_timer),
		SAME(modify_qp, rq_psn, rq_psn), SAME(modify_qp, sq_psn, sq_psn),
		SAME(modify_qp, reads_out, max_rd_atomic),
		SAME(modify_qp, reads_in, max_dest_rd_atomic),
		SAME(modify_qp, dest_qpn, dest_qp_id), SKIP(modify_qp, unused1),
		SKIP(modify_qp, unused2), SKIP(modify_qp, unused3),
	} },
	{ STRUCT(qp_status), "creq_query_qp_resp_sb", {
		SAME(qp_status, state, en_sqd_async_notify_state), SAME(qp_status, rq_psn, rq_psn),
		SAME(qp_status, sq_psn, sq_psn), SKIP(qp_status, unused1), SKIP(qp_status, unused2),
		SKIP(qp_status, unused3),
	} },
	{ STRUCT(create_srq), "cmdq_create_srq", {
		SKIP(create_srq, header), SAME(create_srq, handle, srq_handle),
		SAME(create_srq, levels, pg_size_lvl), SAME(create_srq, nq, eventq_id),
		SAME(create_srq, entries, srq_size), SAME(create_srq, page, dpi),
		SAME(create_srq, pd, pd_id), SAME(create_srq, root, pbl), SKIP(create_srq, unused1),
		SKIP(create_srq, unused2),
	} },
	{ STRUCT(create_cq), "cmdq_create_cq", {
		SKIP(create_cq, header), SAME(create_cq, handle, cq_handle),
		SAME(create_cq, levels, pg_size_lvl), SAME(create_cq, nq, cq_fco_cnq_id),
		SAME(create_cq, page, dpi), SAME(create_cq, entries, cq_size),
		SAME(create_cq, root, pbl), SKIP(create_cq, unused),
	} },
	{ STRUCT(create_key), "cmdq_allocate_mrw", {
		SKIP(create_key, header), SAME(create_key, type, mrw_flags),
		SAME(create_key, access, access), SAME(create_key, pd, pd_id),
		SKIP(create_key, unused1), SKIP(create_key, unused2),
	} },
	{ STRUCT(destroy_key), "cmdq_deallocate_key", {
		SKIP(destroy_key, header), SAME(destroy_key, type, mrw_flags),
		SAME(destroy_key, key, key), SKIP(destroy_key, unused),
	} },
	{ STRUCT(register_mr), "cmdq_register_mr", {
		SKIP(register_mr, header), SAME(register_mr, shape, log2_pg_size_lvl),
		SAME(register_mr, access, access), SAME(register_mr, table_shift, log2_pbl_pg_size),
		SAME(register_mr, key_or_pd, key), SAME(register_mr, root, pbl),
		SAME(register_mr, iova, va), SAME(register_mr, length, mr_size),
		SKIP(register_mr, unused),
	} },
	{ STRUCT(write_gid), "cmdq_add_gid", {
		SKIP(write_gid, header), SAME(write_gid, reversed_gid, gid),
		SAME(write_gid, mac, src_mac), SAME(write_gid, tag, vlan),
		SAME(write_gid, reversed_gid, cmdq_modify_gid.gid),
		SAME(write_gid, mac, cmdq_modify_gid.src_mac),
		SAME(write_gid, tag, cmdq_modify_gid.vlan),
		SAME(write_gid, number, cmdq_modify_gid.gid_index), SKIP(write_gid, unused1),
		SKIP(write_gid, unused2),
	} },
	{ STRUCT(create_ah), "cmdq_create_ah", {
		SKIP(create_ah, header), SAME(create_ah, dgid, dgid),
		SAME(create_ah, network, type), SAME(create_ah, hop_limit, hop_limit),
		SAME(create_ah, source, sgid_index),
		SAME(create_ah, flow_label, dest_vlan_id_flow_label), SAME(create_ah, pd, pd_id),
		SAME(create_ah, dmac, dest_mac), SAME(create_ah, traffic_class, traffic_class),
		SKIP(create_ah, unused1), SKIP(create_ah, unused2), SKIP(create_ah, unused3),
	} },
	{ STRUCT(part), "roce_tlv", {
		SAME(part, magic, tlv.cmd_discr), SAME(part, flags, tlv.flags),
		SAME(part, type, tlv.tlv_type), SAME(part, length, tlv.length),
		SAME(part, total_slots, total_size), SKIP(part, unused1), SKIP(part, unused2),
	} },
	{ STRUCT(congestion), "cmdq_modify_roce_cc", {
		SKIP(congestion, header), SAME(congestion, mask, modify_mask),
		SAME(congestion, enable, enable_cc),
		SAME(congestion, dscp_and_ecn, tos_dscp_tos_ecn),
		SKIP(congestion, unused1), SKIP(congestion, unused2),
	} },
	{ STRUCT(set_congestion), "bnxt_qplib_tlv_modify_cc_req", {
		SAME(set_congestion, first, tlv_hdr), SAME(set_congestion, command, base_req),
		PART(set_congestion, second, ext_req), SKIP(set_congestion, unused1),
		SKIP(set_congestion, unused2),
	} },
	{ STRUCT(nqe), "creq_create_qp_resp", {
		SAME(nqe, type, type), SAME(nqe, status, status),
		SAME(nqe, cookie, cookie), SAME(nqe, number, xid), SAME(nqe, lap, v),
		SAME(nqe, event, event),
		SAME(nqe, version[0], creq_query_version_resp.fw_maj),
		SAME(nqe, version[3], creq_query_version_resp.fw_rsvd),
		SAME(nqe, requester_fault, creq_qp_error_notification.req_err_state_reason),
		SAME(nqe, responder_fault, creq_qp_error_notification.res_err_state_reason),
		SAME(nqe, number, creq_qp_error_notification.xid),
		SAME(nqe, number, creq_cq_error_notification.xid),
		SAME(nqe, number, nq_cn.cq_handle_low), PART(nqe, lap, nq_cn.v),
		SAME(nqe, number, nq_srq_event.srq_handle_low), SKIP(nqe, unused2),
		SKIP(nqe, unused3),
	} },
	{ STRUCT(segment), "sq_sge", {
		SAME(segment, address, va_or_pa), SAME(segment, key, l_key),
		SAME(segment, length, size),
	} },
	{ STRUCT(send), "sq_send_hdr", {
		SAME(send, type, wqe_type), SAME(send, flags, flags), SAME(send, slots, wqe_size),
		SAME(send, length, length), SAME(send, qkey, q_key), SAME(send, qpn, dst_qp),
		SAME(send, immediate, inv_key_or_imm_data), SAME(send, ah, avid),
		SKIP(send, unused1), SKIP(send, unused2),
	} },
	{ STRUCT(rdma), "sq_rdma_hdr", {
		SAME(rdma, length, length), SAME(rdma, address, remote_va),
		SAME(rdma, key, remote_key), SKIP(rdma, unused1), SKIP(rdma, unused2),
		SKIP(rdma, unused3),
	} },
	{ STRUCT(atomic), "sq_atomic_hdr", {
		SAME(atomic, key, remote_key), SAME(atomic, address, remote_va),
		SAME(atomic, swap_or_add, swap_data), SAME(atomic, compare, cmp_data),
		SKIP(atomic, unused),
	} },
	{ STRUCT(invalidation), "sq_send_hdr", {
		SAME(invalidation, key, sq_localinvalidate.inv_l_key), SKIP(invalidation, unused1),
		SKIP(invalidation, unused2),
	} },
	{ STRUCT(registration), "sq_fr_pmr_hdr", {
		SAME(registration, access, access_cntl),
		SAME(registration, page_order, zero_based_page_size_log),
		SAME(registration, key, l_key), PART(registration, length_low, length),
		SKIP(registration, length_high),
		SAME(registration, shape, numlevels_pbl_page_size_log),
		SAME(registration, table, pblptr), SAME(registration, iova, va),
		SKIP(registration, unused1), SKIP(registration, unused2),
	} },
	{ STRUCT(request_row), "sq_psn_search_ext", {
		SAME(request_row, type_and_first, opcode_start_psn),
		SAME(request_row, next, flags_next_psn), SAME(request_row, slot, start_slot_idx),
		SKIP(request_row, unused),
	} },
	{ STRUCT(message_row), "sq_msn_search", {
		SAME(message_row, slot_next_and_first, start_idx_next_psn_start_psn),
	} },
	{ STRUCT(receive), "rq_wqe_hdr", {
		SAME(receive, type, wqe_type), SAME(receive, slots, wqe_size),
		PART(receive, tag, wr_id), SKIP(receive, unused1), SKIP(receive, unused2),
		SKIP(receive, unused3),
	} },
	{ STRUCT(cqe), "cq_res_ud", {
		SAME(cqe, datagram.length, length), SAME(cqe, datagram.vlan, cfa_metadata),
		SAME(cqe, datagram.immediate, imm_data), SAME(cqe, datagram.handle, qp_handle),
		SAME(cqe, datagram.qpn_low, src_qp_low), SAME(cqe, type_and_lap, cqe_type_toggle),
		SAME(cqe, status, status), SAME(cqe, flags, flags),
		SAME(cqe, tag_and_qpn, src_qp_high_srq_or_rq_wr_id),
		SAME(cqe, send.handle, cq_req.qp_handle), SAME(cqe, send.next, cq_req.sq_cons_idx),
		SAME(cqe, send.handle, cq_terminal.qp_handle),
		SAME(cqe, send.next, cq_terminal.sq_cons_idx),
		SAME(cqe, message_length, cq_res_rc.length),
		SAME(cqe, datagram.immediate, cq_res_rc.imm_data_or_inv_r_key),
		SAME(cqe, datagram.handle, cq_res_rc.qp_handle),
		SAME(cqe, tag_and_qpn, cq_res_rc.srq_or_rq_wr_id), SKIP(cqe, datagram.unused),
	} },
	{ STRUCT(port_counters), "ctx_hw_stats", {
		SAME(port_counters, rx_pkts, rx_ucast_pkts), SKIP(port_counters, unused1),
		SAME(port_counters, rx_roce_discards, rx_discard_pkts),
		SAME(port_counters, rx_roce_errors, rx_error_pkts),
		SAME(port_counters, rx_bytes, rx_ucast_bytes), SKIP(port_counters, unused2),
		SAME(port_counters, tx_pkts, tx_ucast_pkts), SKIP(port_counters, unused3),
		SAME(port_counters, tx_roce_errors, tx_error_pkts),
		SAME(port_counters, tx_roce_discards, tx_discard_pkts),
		SAME(port_counters, tx_bytes, tx_ucast_bytes), SKIP(port_counters, unused4),
	} },
	{ STRUCT(error_counters), "creq_query_roce_stats_resp_sb", {
		SKIP(error_counters, unused1), SAME(error_counters, to_retransmits, to_retransmits),
		SAME(error_counters, seq_err_naks_rcvd, seq_err_naks_rcvd),
		SAME(error_counters, max_retry_exceeded, max_retry_exceeded),
		SAME(error_counters, rnr_naks_rcvd, rnr_naks_rcvd),
		SAME(error_counters, missing_resp, missing_resp),
		SAME(error_counters, unrecoverable_err, unrecoverable_err),
		SAME(error_counters, bad_resp_err, bad_resp_err),
		SAME(error_counters, local_qp_op_err, local_qp_op_err),
		SAME(error_counters, local_protection_err, local_protection_err),
		SKIP(error_counters, unused2),
		SAME(error_counters, remote_invalid_req_err, remote_invalid_req_err),
		SAME(error_counters, remote_access_err, remote_access_err),
		SAME(error_counters, remote_op_err, remote_op_err),
		SAME(error_counters, dup_req, dup_req), SKIP(error_counters, unused3),
		SAME(error_counters, res_length_mismatch, res_length_mismatch),
		SAME(error_counters, res_exceeds_wqe, res_exceeds_wqe),
		SKIP(error_counters, unused4),
		SAME(error_counters, res_rx_invalid_rkey, res_rx_invalid_rkey),
		SAME(error_counters, res_rx_domain_err, res_rx_domain_err),
		SAME(error_counters, res_rx_no_perm, res_rx_no_perm),
		SAME(error_counters, res_rx_range_err, res_rx_range_err),
		SAME(error_counters, res_tx_invalid_rkey, res_tx_invalid_rkey),
		SAME(error_counters, res_tx_domain_err, res_tx_domain_err),
		SAME(error_counters, res_tx_no_perm, res_tx_no_perm),
		SAME(error_counters, res_tx_range_err, res_tx_range_err),
		SKIP(error_counters, unused5), SAME(error_counters, res_tx_pci_err, res_tx_pci_err),
		SAME(error_counters, res_rx_pci_err, res_rx_pci_err),
		SAME(error_counters, oos_drop_count, res_oos_drop_count),
		SKIP(error_counters, unused6),
	} },
	{ STRUCT(traffic_counters), "creq_query_roce_stats_ext_resp_sb", {
		SKIP(traffic_counters, unused1),
		SAME(traffic_counters, tx_atomic_req, tx_atomic_req_pkts),
		SAME(traffic_counters, tx_read_req, tx_read_req_pkts),
		SAME(traffic_counters, tx_read_resp, tx_read_res_pkts),
		SAME(traffic_counters, tx_write_req, tx_write_req_pkts),
		SAME(traffic_counters, tx_send_req, tx_send_req_pkts),
		SKIP(traffic_counters, unused2),
		SAME(traffic_counters, rx_atomic_req, rx_atomic_req_pkts),
		SAME(traffic_counters, rx_read_req, rx_read_req_pkts),
		SAME(traffic_counters, rx_read_resp, rx_read_res_pkts),
		SAME(traffic_counters, rx_write_req, rx_write_req_pkts),
		SAME(traffic_counters, rx_send_req, rx_send_req_pkts),
		SKIP(traffic_counters, unused3),
		SAME(traffic_counters, rx_out_of_buffer, rx_out_of_buffer_pkts),
		SKIP(traffic_counters, unused4), SAME(traffic_counters, tx_cnp_pkts, tx_cnp_pkts),
		SAME(traffic_counters, rx_cnp_pkts, rx_cnp_pkts),
		SAME(traffic_counters, rx_ecn_marked_pkts, rx_ecn_marked_pkts),
		SKIP(traffic_counters, unused5),
	} },
};

/* BTF */

static const struct btf_type *types[1 << 20];
static u32 type_count = 1;
static const char *base_names, *module_names;
static u32 base_names_size;

static const void *slurp(const char *path)
{
	FILE *file = must(fopen(path, "r"));
	size_t size = 0, got;
	char *data = NULL;

	do {
		data = must(realloc(data, size + MIB));
		got = fread(data + size, 1, MIB, file);
		size += got;
	} while (got);
	fclose(file);
	return data;
}

static size_t type_size(const struct btf_type *type)
{
	static const struct {
		u8 once, each;
	} tails[NR_BTF_KINDS] = {
		[BTF_KIND_INT]		= { sizeof(u32) },
		[BTF_KIND_ARRAY]	= { sizeof(struct btf_array) },
		[BTF_KIND_STRUCT]	= { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION]	= { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM]		= { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO]	= { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR]		= { sizeof(struct btf_var) },
		[BTF_KIND_DATASEC]	= { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG]	= { sizeof(struct btf_decl_tag) },
		[BTF_KIND_ENUM64]	= { 0, sizeof(struct btf_enum64) },
	};
	u32 kind = BTF_INFO_KIND(type->info);

	expect(kind < NR_BTF_KINDS);
	return sizeof(*type) + tails[kind].once + tails[kind].each * BTF_INFO_VLEN(type->info);
}

/* Adds the file's types, and returns its header. */
static const struct btf_header *load(const char *path, const char **names)
{
	const struct btf_header *header = slurp(path);
	const char *body = (const char *)header + header->hdr_len;
	const char *at = body + header->type_off, *end = at + header->type_len;

	expect_eq(header->magic, BTF_MAGIC);
	for (; at < end; at += type_size((const void *)at)) {
		expect(type_count < ARRAY_SIZE(types));
		types[type_count++] = (const void *)at;
	}
	*names = body + header->str_off;
	return header;
}

static const char *name_at(u32 offset)
{
	return offset < base_names_size ? base_names + offset :
					  module_names + offset - base_names_size;
}

static const struct btf_type *find_struct(const char *name)
{
	for (u32 id = type_count - 1; id; id--) {
		if (BTF_INFO_KIND(types[id]->info) == BTF_KIND_STRUCT &&
		    !strcmp(name_at(types[id]->name_off), name))
			return types[id];
	}
	return NULL;
}

static const struct btf_type *their_struct(const char *name)
{
	const struct btf_type *type = find_struct(name);

	if (!type)
		fail("bnxt_re has no struct %s", name);
	return type;
}

static size_t size_of(u32 id)
{
	const struct btf_type *type = types[id];
	const struct btf_array *array = (const void *)(type + 1);

	if (BTF_INFO_KIND(type->info) == BTF_KIND_ARRAY)
		return array->nelems * size_of(array->type);
	return BTF_INFO_KIND(type->info) == BTF_KIND_TYPEDEF ? size_of(type->type) : type->size;
}

static struct field their_member(const char *structure, const char *name)
{
	const struct btf_type *type = their_struct(structure);
	const struct btf_member *members = (const void *)(type + 1);

	for (u32 i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		if (!strcmp(name_at(members[i].name_off), name))
			return (struct field){ name, members[i].offset / 8,
					       size_of(members[i].type) };
	}
	fail("struct %s has no %s", structure, name);
}

/* Checking */

static unsigned int checked;
static bool later;

static void check_member(const struct member *member, const char *structure)
{
	const char *dot = strchr(member->theirs, '.');
	char *other = dot ? must(strndup(member->theirs, dot - member->theirs)) : NULL;
	struct field theirs;

	if (later && other && !find_struct(other)) {
		printf("bnxt_re no longer has struct %s\n", other);
		free(other);
		return;
	}
	theirs = their_member(other ?: structure, dot ? dot + 1 : member->theirs);
	note("%s against %s of struct %s", member->ours.name, theirs.name, other ?: structure);
	expect_eq(member->ours.offset, theirs.offset);
	if (member->is_part)
		expect(member->ours.size < theirs.size);
	else
		expect_eq(member->ours.size, theirs.size);
	checked++;
	free(other);
}

static void check_layout(const struct layout *layout)
{
	bool *covered = must(calloc(layout->size, sizeof(*covered)));

	for_each_row(member, layout->members) {
		if (member->theirs)
			check_member(member, layout->theirs);
		memset(covered + member->ours.offset, true, member->ours.size);
	}
	note("struct %s against struct %s", layout->ours, layout->theirs);
	if (!later || layout->size > their_struct(layout->theirs)->size)
		expect_eq(layout->size, their_struct(layout->theirs)->size);
	expect(!memchr(covered, false, layout->size));
	free(covered);
}

int main(int argc, char **argv)
{
	later = argc > 1 && !strcmp(argv[1], "later");
	base_names_size = load(BTF_DIR "vmlinux", &base_names)->str_len;
	load(BTF_DIR "bnxt_re", &module_names);

	for_each_row(layout, layouts)
		check_layout(layout);

	note("sizes");
	if (later) {
		const char *answer = "bnxt_qplib_tlv_query_rcc_sb";

		expect_eq(sizeof(struct bc_congestion_status), their_struct(answer)->size);
		expect_eq(offsetof(struct bc_congestion_status, dscp_and_ecn),
			  their_member(answer, "base_sb").offset +
			  their_member("creq_query_roce_cc_resp_sb", "tos_dscp_tos_ecn").offset);
	}
	expect_eq(offsetof(struct bc_about, number),
		  their_member("cmdq_delete_gid", "gid_index").offset);
	printf("%u members agree with bnxt_re\n", checked);
	return 0;
}
