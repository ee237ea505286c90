// SPDX-License-Identifier: GPL-2.0
/* The card's counters. It writes the port's by itself, and is asked for the rest. */

#include "counter.h"

#define COUNTER(block, name) { #name, offsetof(struct bc_readings, block.name) }
#define ALIAS(name, block, member) { #name, offsetof(struct bc_readings, block.member) }

static const struct {
	const char *name;
	u16 offset;
} counters[] = {
	COUNTER(port, rx_pkts), COUNTER(port, rx_bytes), COUNTER(port, rx_roce_discards),
	COUNTER(port, rx_roce_errors), COUNTER(port, tx_pkts), COUNTER(port, tx_bytes),
	COUNTER(port, tx_roce_discards), COUNTER(port, tx_roce_errors),
	COUNTER(errors, to_retransmits), COUNTER(errors, seq_err_naks_rcvd),
	COUNTER(errors, max_retry_exceeded), COUNTER(errors, rnr_naks_rcvd),
	COUNTER(errors, missing_resp), COUNTER(errors, unrecoverable_err),
	COUNTER(errors, bad_resp_err), COUNTER(errors, local_qp_op_err),
	COUNTER(errors, local_protection_err), COUNTER(errors, remote_invalid_req_err),
	COUNTER(errors, remote_access_err), COUNTER(errors, remote_op_err),
	COUNTER(errors, dup_req), COUNTER(errors, res_length_mismatch),
	COUNTER(errors, res_exceeds_wqe), COUNTER(errors, res_rx_invalid_rkey),
	COUNTER(errors, res_rx_domain_err), COUNTER(errors, res_rx_no_perm),
	COUNTER(errors, res_rx_range_err), COUNTER(errors, res_tx_invalid_rkey),
	COUNTER(errors, res_tx_domain_err), COUNTER(errors, res_tx_no_perm),
	COUNTER(errors, res_tx_range_err), COUNTER(errors, res_tx_pci_err),
	COUNTER(errors, res_rx_pci_err), COUNTER(errors, oos_drop_count),
	COUNTER(traffic, tx_atomic_req), COUNTER(traffic, tx_read_req),
	COUNTER(traffic, tx_read_resp), COUNTER(traffic, tx_write_req),
	COUNTER(traffic, tx_send_req), COUNTER(traffic, rx_atomic_req),
	COUNTER(traffic, rx_read_req), COUNTER(traffic, rx_read_resp),
	COUNTER(traffic, rx_write_req), COUNTER(traffic, rx_send_req),
	COUNTER(traffic, rx_out_of_buffer), COUNTER(traffic, tx_cnp_pkts),
	COUNTER(traffic, rx_cnp_pkts), COUNTER(traffic, rx_ecn_marked_pkts),

	/* Linux 7.3's bnxt_re has other names for these, and monitoring may know either. */
	ALIAS(local_ack_timeout_err,		errors, to_retransmits),
	ALIAS(packet_seq_err,			errors, seq_err_naks_rcvd),
	ALIAS(rnr_nak_retry_err,		errors, rnr_naks_rcvd),
	ALIAS(implied_nak_seq_err,		errors, missing_resp),
	ALIAS(req_remote_invalid_request,	errors, remote_invalid_req_err),
	ALIAS(req_remote_access_errors,		errors, remote_access_err),
	ALIAS(duplicate_request,		errors, dup_req),
	ALIAS(resp_local_length_error,		errors, res_length_mismatch),
	ALIAS(out_of_sequence,			errors, oos_drop_count),
	ALIAS(rx_atomic_requests,		traffic, rx_atomic_req),
	ALIAS(rx_read_requests,			traffic, rx_read_req),
	ALIAS(rx_write_requests,		traffic, rx_write_req),
	ALIAS(out_of_buffer,			traffic, rx_out_of_buffer),
	ALIAS(np_cnp_pkts,			traffic, tx_cnp_pkts),
	ALIAS(rp_cnp_handled,			traffic, rx_cnp_pkts),
	ALIAS(np_ecn_marked_roce_packets,	traffic, rx_ecn_marked_pkts),
};

static_assert(ARRAY_SIZE(counters) == BC_COUNTERS);

const char *bc_counter_name(unsigned int index)
{
	return counters[index].name;
}

/* If the firmware does not answer, the values are those of the last reading. */
void bc_counters_read(struct bc_counters *state, struct bc_engine *engine, u64 *values)
{
	const __le64 *port = bc_memory_start(engine->statistics);
	struct bc_readings *last = &state->last;
	struct bc_about errors = {}, traffic = {
		.header.flags	= cpu_to_le16(BC_TRAFFIC_OF_FUNCTION),
		.number		= cpu_to_le32(PCI_FUNC(engine->function->pdev->devfn)),
	};

	guard(mutex)(&state->lock);
	if (!bc_query(&engine->channel, BC_QUERY_ERRORS, errors, last->errors) &&
	    bc_engine_counts_traffic(engine))
		bc_query(&engine->channel, BC_QUERY_TRAFFIC, traffic, last->traffic);
	/* A whole word at a time, since the card may be writing. */
	for (size_t i = 0; i < sizeof(last->port) / sizeof(*port); i++)
		((__le64 *)&last->port)[i] = READ_ONCE(port[i]);

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		values[i] = le64_to_cpup((void *)last + counters[i].offset);
}

/* A whole word at a time, since the card may be writing. */
static u64 read_word(const __le64 *word)
{
	return le64_to_cpu(READ_ONCE(*word));
}

/* The card's counters are of unicast packets, and the device has no multicast groups. */
u64 bc_port_counter_read(struct bc_engine *engine, enum keel_port_counter counter)
{
	const struct bc_port_counters *port = bc_memory_start(engine->statistics);
	const u64 values[] = {
		[KEEL_PORT_XMIT_OCTETS]		 = read_word(&port->tx_bytes),
		[KEEL_PORT_RCV_OCTETS]		 = read_word(&port->rx_bytes),
		[KEEL_PORT_XMIT_PACKETS]	 = read_word(&port->tx_pkts),
		[KEEL_PORT_RCV_PACKETS]		 = read_word(&port->rx_pkts),
		[KEEL_PORT_UNICAST_XMIT_PACKETS] = read_word(&port->tx_pkts),
		[KEEL_PORT_UNICAST_RCV_PACKETS]	 = read_word(&port->rx_pkts),
		[KEEL_PORT_RCV_ERRORS]		 = read_word(&port->rx_roce_errors),
		[KEEL_PORT_XMIT_DISCARDS]	 = read_word(&port->tx_roce_discards) +
						   read_word(&port->tx_roce_errors),
		[KEEL_PORT_RCV_DISCARDS]	 = read_word(&port->rx_roce_discards),
	};

	return values[counter];
}
