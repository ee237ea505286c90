// SPDX-License-Identifier: GPL-2.0
/* The card's counters: those of its QPs, under mlx5_ib's names, and its RDMA traffic. */

#include "device.h"

#define QUEUE(field)		{ #field, MLX5_BYTE_OFF(query_q_counter_out, field) }
#define PORT(name, field)	{ name, MLX5_BYTE_OFF(query_vport_counter_out, field) }

static const struct {
	const char *name;
	u16 offset;		/* in the firmware's answer */
} sources[] = {
	QUEUE(rx_write_requests),
	QUEUE(rx_read_requests),
	QUEUE(rx_atomic_requests),
	QUEUE(out_of_buffer),
	QUEUE(out_of_sequence),
	QUEUE(duplicate_request),
	QUEUE(rnr_nak_retry_err),
	QUEUE(packet_seq_err),
	QUEUE(implied_nak_seq_err),
	QUEUE(local_ack_timeout_err),
	QUEUE(resp_local_length_error),
	QUEUE(resp_cqe_error),
	QUEUE(req_cqe_error),
	QUEUE(req_remote_invalid_request),
	QUEUE(req_remote_access_errors),
	QUEUE(resp_remote_access_errors),
	QUEUE(resp_cqe_flush_error),
	QUEUE(req_cqe_flush_error),
	QUEUE(req_transport_retries_exceeded),
	QUEUE(req_rnr_retries_exceeded),
	QUEUE(cq_overflow),
	QUEUE(roce_adp_retrans),
	QUEUE(roce_adp_retrans_to),
	QUEUE(roce_slow_restart),
	QUEUE(roce_slow_restart_cnps),
	QUEUE(roce_slow_restart_trans),
	PORT("rx_unicast_packets", received_ib_unicast.packets),
	PORT("rx_unicast_bytes", received_ib_unicast.octets),
	PORT("tx_unicast_packets", transmitted_ib_unicast.packets),
	PORT("tx_unicast_bytes", transmitted_ib_unicast.octets),
	PORT("rx_multicast_packets", received_ib_multicast.packets),
	PORT("rx_multicast_bytes", received_ib_multicast.octets),
	PORT("tx_multicast_packets", transmitted_ib_multicast.packets),
	PORT("tx_multicast_bytes", transmitted_ib_multicast.octets),
};

static_assert(ARRAY_SIZE(sources) == CX_COUNTERS);

const char *cx_counter_name(unsigned int index)
{
	return sources[index].name;
}

/* The card's have 32 bits. Ours go on rising if they are read once for each turn. */
static noinline_for_stack int read_queue_counters(struct cx_device *dev, u64 *values)
{
	u32 in[MLX5_ST_SZ_DW(query_q_counter_in)] = {};
	__be32 out[MLX5_ST_SZ_DW(query_q_counter_out)] = {};
	int err;

	if (!dev->counters.set)
		return 0;
	MLX5_SET(query_q_counter_in, in, opcode, MLX5_CMD_OP_QUERY_Q_COUNTER);
	MLX5_SET(query_q_counter_in, in, counter_set_id, dev->counters.set->number);
	err = mlx5_cmd_exec_inout(dev->mdev, query_q_counter, in, out);
	for (int i = 0; i < CX_QUEUE_COUNTERS && !err; i++)
		values[i] += be32_to_cpu(out[sources[i].offset / sizeof(*out)]) - (u32)values[i];
	return err;
}

static noinline_for_stack int read_port_counters(struct cx_device *dev, u64 *values)
{
	u32 in[MLX5_ST_SZ_DW(query_vport_counter_in)] = {};
	__be64 out[MLX5_ST_SZ_QW(query_vport_counter_out)] = {};
	int err;

	MLX5_SET(query_vport_counter_in, in, opcode, MLX5_CMD_OP_QUERY_VPORT_COUNTER);
	err = mlx5_cmd_exec_inout(dev->mdev, query_vport_counter, in, out);
	for (int i = CX_QUEUE_COUNTERS; i < CX_COUNTERS && !err; i++)
		values[i] = be64_to_cpu(out[sources[i].offset / sizeof(*out)]);
	return err;
}

/* If the firmware does not answer, the values are those of the last reading. */
void cx_read_counters(struct keel_device *base, u64 *values)
{
	struct cx_device *dev = to_cx_device(base);
	struct cx_counters *counters = &dev->counters;
	int err;

	guard(mutex)(&counters->lock);
	err = read_queue_counters(dev, counters->values) ?:
	      read_port_counters(dev, counters->values);
	cx_explain(dev->function, err, "read", "its counters");
	memcpy(values, counters->values, sizeof(counters->values));
}

/* cx_counters_exit() follows even if this fails. */
int cx_counters_init(struct cx_counters *counters, struct cx_function *function)
{
	mutex_init(&counters->lock);
	if (!cx_cap(function, max_qp_cnt))
		return 0;
	return cx_resource_get(function, CX_COUNTER_SET, CX_KERNEL, &counters->set);
}

void cx_counters_exit(struct cx_counters *counters)
{
	cx_resource_put(counters->set);
	mutex_destroy(&counters->lock);
}
