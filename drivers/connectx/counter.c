// SPDX-License-Identifier: GPL-2.0
/* The card's counters: those of its QPs, under mlx5_ib's names, its RDMA traffic and its link. */

#include "device.h"

#define QUEUE(field)		{ #field, MLX5_BYTE_OFF(query_q_counter_out, field) }
#define PORT(name, field)	{ name, MLX5_BYTE_OFF(query_vport_counter_out, field) }
#define CONGESTION(field)	{ #field, MLX5_BYTE_OFF(query_cong_statistics_out, field##_high) }

enum {
	RX_UNICAST_PACKETS = CX_QUEUE_COUNTERS,
	RX_UNICAST_BYTES,
	TX_UNICAST_PACKETS,
	TX_UNICAST_BYTES,
	RX_MULTICAST_PACKETS,
	RX_MULTICAST_BYTES,
	TX_MULTICAST_PACKETS,
	TX_MULTICAST_BYTES,
	FIRST_CONGESTION_COUNTER
};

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
	[RX_UNICAST_PACKETS] = PORT("rx_unicast_packets", received_ib_unicast.packets),
	[RX_UNICAST_BYTES] = PORT("rx_unicast_bytes", received_ib_unicast.octets),
	[TX_UNICAST_PACKETS] = PORT("tx_unicast_packets", transmitted_ib_unicast.packets),
	[TX_UNICAST_BYTES] = PORT("tx_unicast_bytes", transmitted_ib_unicast.octets),
	[RX_MULTICAST_PACKETS] = PORT("rx_multicast_packets", received_ib_multicast.packets),
	[RX_MULTICAST_BYTES] = PORT("rx_multicast_bytes", received_ib_multicast.octets),
	[TX_MULTICAST_PACKETS] = PORT("tx_multicast_packets", transmitted_ib_multicast.packets),
	[TX_MULTICAST_BYTES] = PORT("tx_multicast_bytes", transmitted_ib_multicast.octets),
	CONGESTION(rp_cnp_ignored),
	CONGESTION(rp_cnp_handled),
	CONGESTION(np_ecn_marked_roce_packets),
	CONGESTION(np_cnp_sent),
};

static_assert(ARRAY_SIZE(sources) == CX_COUNTERS);

const char *cx_counter_name(unsigned int index)
{
	return sources[index].name;
}

/*
 * The card's counters have 32 bits. They are extended to 64, which needs a reading for each
 * wrap.
 */
static noinline_for_stack int read_set(struct cx_device *dev, struct cx_queue_counters *set)
{
	u32 in[MLX5_ST_SZ_DW(query_q_counter_in)] = {};
	__be32 out[MLX5_ST_SZ_DW(query_q_counter_out)] = {};
	int err;

	lockdep_assert_held(&dev->counters.lock);
	MLX5_SET(query_q_counter_in, in, opcode, MLX5_CMD_OP_QUERY_Q_COUNTER);
	MLX5_SET(query_q_counter_in, in, counter_set_id, set->resource->number);
	err = mlx5_cmd_exec_inout(dev->mdev, query_q_counter, in, out);
	for (int i = 0; i < CX_QUEUE_COUNTERS && !err; i++) {
		u32 more = be32_to_cpu(out[sources[i].offset / sizeof(*out)]) - (u32)set->values[i];

		set->values[i] += more;
		dev->counters.values[i] += more;
	}
	return err;
}

static int read_all_sets(struct cx_device *dev)
{
	struct cx_queue_counters *set;
	int err = 0;

	list_for_each_entry(set, &dev->counters.sets, node)
		err = err ?: read_set(dev, set);
	return err;
}

struct cx_queue_counters *cx_queue_counters_create(struct cx_device *dev)
{
	struct cx_queue_counters *set;
	int err;

	if (!cx_cap(dev->function, max_qp_cnt))
		return ERR_PTR(keel_refuse(-EOPNOTSUPP,
					   "the firmware of %s has no counters for QPs",
					   dev->base.name));
	set = kzalloc(sizeof(*set), GFP_KERNEL);
	if (!set)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a counter set"));
	err = cx_resource_get(dev->function, CX_COUNTER_SET, CX_KERNEL, &set->resource);
	if (err) {
		kfree(set);
		return ERR_PTR(err);
	}
	refcount_set(&set->users, 1);
	guard(mutex)(&dev->counters.lock);
	list_add_tail(&set->node, &dev->counters.sets);
	return set;
}

/* If the firmware does not answer, the values are those of the last reading. */
void cx_queue_counters_read(struct cx_device *dev, struct cx_queue_counters *set, u64 *values)
{
	guard(mutex)(&dev->counters.lock);
	cx_explain(dev->function, read_set(dev, set), "read", "a counter set");
	memcpy(values, set->values, sizeof(set->values));
}

/* NULL is allowed. A last reading leaves the set's counts in the port's. */
void cx_queue_counters_put(struct cx_device *dev, struct cx_queue_counters *set)
{
	if (!set || !refcount_dec_and_test(&set->users))
		return;
	scoped_guard(mutex, &dev->counters.lock) {
		if (set != dev->counters.common)
			read_set(dev, set);
		list_del(&set->node);
	}
	cx_resource_put(set->resource);
	kfree(set);
}

static noinline_for_stack int read_vport_counters(struct cx_device *dev, u64 *values)
{
	u32 in[MLX5_ST_SZ_DW(query_vport_counter_in)] = {};
	__be64 out[MLX5_ST_SZ_QW(query_vport_counter_out)] = {};
	int err;

	MLX5_SET(query_vport_counter_in, in, opcode, MLX5_CMD_OP_QUERY_VPORT_COUNTER);
	err = mlx5_cmd_exec_inout(dev->mdev, query_vport_counter, in, out);
	for (int i = CX_QUEUE_COUNTERS; i < FIRST_CONGESTION_COUNTER && !err; i++)
		values[i] = be64_to_cpu(out[sources[i].offset / sizeof(*out)]);
	return err;
}

/* mlx5_core adds up those of all ports of a bond. */
static int read_congestion_counters(struct cx_device *dev, u64 *values)
{
	size_t offsets[CX_CONGESTION_COUNTERS];
	u64 sums[CX_CONGESTION_COUNTERS];
	int err;

	if (!cx_cap(dev->function, cc_query_allowed))
		return 0;
	for (int i = 0; i < CX_CONGESTION_COUNTERS; i++)
		offsets[i] = sources[FIRST_CONGESTION_COUNTER + i].offset;
	err = mlx5_lag_query_cong_counters(dev->mdev, sums, CX_CONGESTION_COUNTERS, offsets);
	if (!err)
		memcpy(values + FIRST_CONGESTION_COUNTER, sums, sizeof(sums));
	return err;
}

/* If the firmware does not answer, the values are those of the last reading. */
void cx_read_counters(struct keel_device *base, u64 *values)
{
	struct cx_device *dev = to_cx_device(base);
	struct cx_counters *counters = &dev->counters;
	int err;

	guard(mutex)(&counters->lock);
	err = read_all_sets(dev) ?: read_vport_counters(dev, counters->values) ?:
	      read_congestion_counters(dev, counters->values);
	cx_explain(dev->function, err, "read", "its counters");
	memcpy(values, counters->values, sizeof(counters->values));
}

#define LINK(field) MLX5_GET(ib_port_cntrs_grp_data_layout, set, field)

/* These are 4 to 32 bits wide, as InfiniBand's PortCounters are. */
static noinline_for_stack int read_link_counters(struct cx_device *dev, u32 *values)
{
	u32 in[MLX5_ST_SZ_DW(ppcnt_reg)] = {}, out[MLX5_ST_SZ_DW(ppcnt_reg)];
	const void *set = MLX5_ADDR_OF(ppcnt_reg, out, counter_set);
	int err;

	MLX5_SET(ppcnt_reg, in, local_port, KEEL_PORT_NUMBER);
	MLX5_SET(ppcnt_reg, in, grp, MLX5_INFINIBAND_PORT_COUNTERS_GROUP);
	err = mlx5_core_access_reg(dev->mdev, in, sizeof(in), out, sizeof(out), MLX5_REG_PPCNT,
				   0, false);
	if (err)
		return err;
	values[KEEL_PORT_RCV_ERRORS]		 = LINK(port_rcv_errors);
	values[KEEL_PORT_XMIT_DISCARDS]		 = LINK(port_xmit_discards);
	values[KEEL_PORT_RCV_CONSTRAINT_ERRORS]	 = LINK(port_rcv_constraint_errors);
	values[KEEL_PORT_LINK_DOWNED]		 = LINK(link_downed_counter);
	values[KEEL_PORT_XMIT_CONSTRAINT_ERRORS] = LINK(port_xmit_constraint_errors);
	values[KEEL_PORT_XMIT_WAIT]		 = LINK(port_xmit_wait);
	values[KEEL_PORT_SYMBOL_ERRORS]		 = LINK(symbol_error_counter);
	values[KEEL_PORT_LINK_ERROR_RECOVERIES]	 = LINK(link_error_recovery_counter);
	values[KEEL_PORT_LINK_INTEGRITY_ERRORS]	 = LINK(link_overrun_errors) >> 4;
	values[KEEL_PORT_REMOTE_PHYSICAL_ERRORS] = LINK(port_rcv_remote_physical_errors);
	values[KEEL_PORT_SWITCH_RELAY_ERRORS]	 = LINK(port_rcv_switch_relay_errors);
	values[KEEL_PORT_BUFFER_OVERRUNS]	 = LINK(link_overrun_errors) & 0xf;
	values[KEEL_PORT_VL15_DROPPED]		 = LINK(vl_15_dropped);
	return 0;
}

static u64 traffic_counter(const u64 *vport, enum keel_port_counter counter)
{
	const u64 values[] = {
		[KEEL_PORT_XMIT_OCTETS]	 = vport[TX_UNICAST_BYTES] + vport[TX_MULTICAST_BYTES],
		[KEEL_PORT_RCV_OCTETS]	 = vport[RX_UNICAST_BYTES] + vport[RX_MULTICAST_BYTES],
		[KEEL_PORT_XMIT_PACKETS] = vport[TX_UNICAST_PACKETS] + vport[TX_MULTICAST_PACKETS],
		[KEEL_PORT_RCV_PACKETS]	 = vport[RX_UNICAST_PACKETS] + vport[RX_MULTICAST_PACKETS],
		[KEEL_PORT_UNICAST_XMIT_PACKETS]   = vport[TX_UNICAST_PACKETS],
		[KEEL_PORT_UNICAST_RCV_PACKETS]	   = vport[RX_UNICAST_PACKETS],
		[KEEL_PORT_MULTICAST_XMIT_PACKETS] = vport[TX_MULTICAST_PACKETS],
		[KEEL_PORT_MULTICAST_RCV_PACKETS]  = vport[RX_MULTICAST_PACKETS],
	};

	return values[counter];
}

#define TRAFFIC_COUNTERS GENMASK(KEEL_PORT_MULTICAST_RCV_PACKETS, 0)

/* The link is the physical function's, so any other reports its own traffic alone. */
u32 cx_port_counters(const struct cx_function *function)
{
	if (!mlx5_core_is_pf(function->mdev))
		return TRAFFIC_COUNTERS;
	return GENMASK(KEEL_PORT_COUNTERS - 1, 0) & ~BIT(KEEL_PORT_RCV_DISCARDS);
}

/* If the firmware does not answer, the value is that of the last reading. */
u64 cx_read_port_counter(struct keel_device *base, enum keel_port_counter counter)
{
	struct cx_device *dev = to_cx_device(base);
	struct cx_counters *counters = &dev->counters;
	bool traffic = TRAFFIC_COUNTERS & BIT(counter);
	int err;

	guard(mutex)(&counters->lock);
	err = traffic ? read_vport_counters(dev, counters->values) :
			read_link_counters(dev, counters->link_values);
	cx_explain(dev->function, err, "read", "its counters");
	if (traffic)
		return traffic_counter(counters->values, counter);
	return counters->link_values[counter];
}

/* cx_counters_exit() follows even if this fails. */
int cx_counters_init(struct cx_device *dev)
{
	struct cx_queue_counters *common;

	mutex_init(&dev->counters.lock);
	INIT_LIST_HEAD(&dev->counters.sets);
	if (!cx_cap(dev->function, max_qp_cnt))
		return 0;
	common = cx_queue_counters_create(dev);
	if (IS_ERR(common))
		return PTR_ERR(common);
	dev->counters.common = common;
	return 0;
}

void cx_counters_exit(struct cx_device *dev)
{
	cx_queue_counters_put(dev, dev->counters.common);
	mutex_destroy(&dev->counters.lock);
}
