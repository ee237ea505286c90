// SPDX-License-Identifier: GPL-2.0
/* Sending an agent's MADs, repeating those that get no response, and delivering what comes. */

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/unaligned.h>
#include <net/net_namespace.h>

#include "addr/path.h"
#include "base/counter.h"
#include "base/gid.h"
#include "file.h"

/*
 * Limits for each file. A MAD that awaits a response counts against MAX_UNREAD from when it is
 * sent, so there is always room to queue its response or its time-out.
 */
#define MAX_AWAITING	4096
#define MAX_UNREAD	65536

#define CLASS_BASEBOARD		0x05
#define RMPP_ACTIVE		BIT(0)

static bool is_response(const struct keel_mad *mad)
{
	return mad->method & KEEL_MAD_RESPONSE || mad->method == KEEL_MAD_TRAP_REPRESS ||
	       (mad->class == CLASS_BASEBOARD && mad->attribute_modifier & cpu_to_be32(1));
}

/* A program that does its own RMPP has several segments and ACKs in one transaction. */
static bool is_rmpp(const struct keel_mad *mad)
{
	return mad->rmpp_flags & RMPP_ACTIVE && umad_class_has_rmpp(mad->class);
}

/* libibmad asks for RMPP whether it needs it or not, so the refusal waits for a first use. */
static int check_rmpp(const struct umad_agent *agent, const struct keel_mad *mad,
		      const struct keel_owner *asker)
{
	if (!agent->service.wants_rmpp || !is_rmpp(mad))
		return 0;
	return keel_refuse_for(asker, -EOPNOTSUPP,
			       "the kernel does no RMPP for class %#x: a program may, with UMAD_USER_RMPP",
			       mad->class);
}

static struct umad_packet *find_request(struct umad_file *file, const struct keel_mad *mad)
{
	struct umad_packet *sent;

	list_for_each_entry(sent, &file->awaiting, node) {
		if (sent->mad.transaction == mad->transaction && sent->mad.class == mad->class &&
		    !is_response(&sent->mad))
			return sent;
	}
	return NULL;
}

static void schedule_timeout_work(struct umad_file *file)
{
	const struct umad_packet *first =
		list_first_entry_or_null(&file->awaiting, struct umad_packet, node);

	if (first)
		mod_delayed_work(system_long_wq, &file->timeout_work,
				 max((long)(first->deadline - jiffies), 0));
}

/* A program mostly uses one time-out, so the search from the end is short. */
static void set_deadline(struct umad_file *file, struct umad_packet *packet)
{
	struct umad_packet *earlier;

	packet->deadline = jiffies + msecs_to_jiffies(min(packet->header.timeout_ms, INT_MAX)) + 1;
	list_for_each_entry_reverse(earlier, &file->awaiting, node) {
		if (!time_after(earlier->deadline, packet->deadline))
			break;
	}
	list_add(&packet->node, &earlier->node);
}

static void end_wait(struct umad_file *file, struct umad_packet *packet)
{
	list_del(&packet->node);
	file->awaiting_count--;
	keel_path_release(&packet->path);
}

void umad_stop_awaiting(struct umad_agent *agent)
{
	struct umad_packet *packet, *next;

	lockdep_assert_held(&umad_lock);
	list_for_each_entry_safe(packet, next, &agent->file->awaiting, node) {
		if (packet->header.id == agent->id) {
			end_wait(agent->file, packet);
			kfree(packet);
		}
	}
}

static bool has_room_to_read(const struct umad_file *file)
{
	return file->unread_count + file->awaiting_count < MAX_UNREAD;
}

static void add_unread(struct umad_file *file, struct umad_packet *packet)
{
	list_add_tail(&packet->node, &file->unread);
	file->unread_count++;
	wake_up_interruptible(&file->readers);
}

/* Keeps a copy, since the response may come and free it before the send has returned. */
static int await_response(struct umad_file *file, const struct umad_packet *packet)
{
	struct umad_packet *copy;

	if (file->awaiting_count == MAX_AWAITING || !has_room_to_read(file))
		return keel_refuse(-ENOMEM, "%u of %d MADs await a response; %u of %d are unread",
				   file->awaiting_count, MAX_AWAITING, file->unread_count,
				   MAX_UNREAD);
	copy = kmemdup(packet, sizeof(*packet), GFP_KERNEL_ACCOUNT);
	if (!copy)
		return keel_refuse(-ENOMEM, "no memory to keep a MAD");
	keel_gid_hold(copy->path.sgid);
	copy->retries_left = packet->header.retries;
	set_deadline(file, copy);
	file->awaiting_count++;
	schedule_timeout_work(file);
	return 0;
}

static int begin_transaction(struct umad_file *file, struct umad_packet *packet)
{
	struct keel_mad *mad = &packet->mad;
	const struct umad_agent *agent;
	int err;

	guard(mutex)(&umad_lock);
	agent = file->agents[packet->header.id];
	if (!agent)
		return keel_refuse(-EIO, "this umad file has no agent %u", packet->header.id);
	err = check_rmpp(agent, mad, NULL);
	if (err)
		return err;
	if (!is_response(mad)) {
		u32 own_half = be64_to_cpu(mad->transaction);

		mad->transaction = cpu_to_be64((u64)agent->number << 32 | own_half);
		if (!is_rmpp(mad) && find_request(file, mad))
			return keel_refuse(-EINVAL, "transaction %#x still awaits its response",
					   own_half);
	}
	return packet->header.timeout_ms ? await_response(file, packet) : 0;
}

static int read_destination(const struct ib_user_mad_hdr *header, struct keel_destination *dest)
{
	*dest = (struct keel_destination){
		.flow_label	= be32_to_cpu(header->flow_label),
		.sgid_index	= header->gid_index,
		.hop_limit	= header->hop_limit,
		.traffic_class	= header->traffic_class,
		.service_level	= header->sl,
	};
	memcpy(&dest->dgid, header->gid, sizeof(dest->dgid));

	if (!header->grh_present)
		return keel_refuse(-EINVAL, "Ethernet has no LIDs, so a MAD needs a GRH");
	if (header->pkey_index)
		return keel_refuse(-EINVAL, "the only P_Key has the index 0");
	if (keel_addr_is_multicast(&dest->dgid) || be32_to_cpu(header->qpn) >= KEEL_MULTICAST_QPN)
		return keel_refuse(-EINVAL, "a MAD goes to one QP of a unicast address");
	return 0;
}

/* Inside the port's gate. @packet stays the caller's. */
int umad_send(struct umad_file *file, struct umad_packet *packet)
{
	struct keel_destination dest;
	int err;

	err = read_destination(&packet->header, &dest) ?:
	      keel_path_resolve(&file->port->dev->port, file->net, &dest, &packet->path);
	if (err)
		return err;
	err = begin_transaction(file, packet);
	if (!err) {
		err = keel_mad_send(&packet->path, be32_to_cpu(packet->header.qpn), &packet->mad);
		/*
		 * If a response is awaited, a failed send is treated as a packet lost on the
		 * wire: the MAD is retried, and times out in the end.
		 */
		if (packet->header.timeout_ms)
			err = 0;
	}
	keel_path_release(&packet->path);
	return err;
}

/*
 * Goes through the MADs whose deadlines have passed, and queues a time-out for each that has no
 * retries left. Stops at the first that has, and returns true with a copy of it, which holds
 * its GID. The caller sends the copy outside umad_lock.
 */
static bool next_to_repeat(struct umad_file *file, struct umad_packet *copy)
{
	struct umad_packet *packet, *next;

	guard(mutex)(&umad_lock);
	list_for_each_entry_safe(packet, next, &file->awaiting, node) {
		if (time_before(jiffies, packet->deadline))
			break;
		if (packet->retries_left) {
			packet->retries_left--;
			list_del(&packet->node);
			set_deadline(file, packet);
			keel_gid_hold(packet->path.sgid);
			*copy = *packet;
			return true;
		}
		end_wait(file, packet);
		packet->header.status = ETIMEDOUT;
		packet->length = offsetofend(struct keel_mad, attribute_modifier);
		add_unread(file, packet);
	}
	schedule_timeout_work(file);
	return false;
}

void umad_timeout_work(struct work_struct *work)
{
	struct umad_file *file = container_of(work, struct umad_file, timeout_work.work);
	struct umad_port *port = file->port;
	struct umad_packet copy;
	bool more = true;

	while (more && keel_gate_enter(&port->gate)) {
		more = next_to_repeat(file, &copy);
		if (more) {
			keel_count(port->dev, KEEL_COUNT_CM_RETRIES);
			keel_mad_send(&copy.path, be32_to_cpu(copy.header.qpn), &copy.mad);
			keel_path_release(&copy.path);
		}
		keel_gate_leave(&port->gate);
		cond_resched();
	}
}

static bool can_take(const struct umad_agent *agent, const struct keel_mad *mad)
{
	return !check_rmpp(agent, mad, &(struct keel_owner){ .uid = agent->file->uid });
}

/* The agent whose @request this answers. Later segments of RMPP find no request any more. */
static struct umad_agent *find_client(struct umad_port *port, const struct keel_mad_source *from,
				      const struct keel_mad *mad, struct umad_packet **request)
{
	struct umad_agent *agent = xa_load(&port->agents, be64_to_cpu(mad->transaction) >> 32);

	if (!agent || agent->file->net->net_cookie != from->gid->net_cookie ||
	    !can_take(agent, mad))
		return NULL;
	*request = find_request(agent->file, mad);
	if (!*request)
		return is_rmpp(mad) ? agent : NULL;
	return ipv6_addr_equal(&(*request)->path.dest.dgid, &from->sender.dgid) ? agent : NULL;
}

/* The agent that serves any of the methods of @wanted in a namespace. */
struct umad_agent *umad_agent_serving(struct umad_port *port, u64 net_cookie,
				      const struct umad_service *wanted)
{
	struct umad_agent *agent;
	unsigned long number;

	lockdep_assert_held(&umad_lock);
	xa_for_each(&port->agents, number, agent) {
		const struct umad_service *service = &agent->service;

		if (agent->file->net->net_cookie == net_cookie && service->class == wanted->class &&
		    service->class_version == wanted->class_version &&
		    service->oui == wanted->oui &&
		    bitmap_intersects(service->methods, wanted->methods, UMAD_METHODS))
			break;
	}
	return agent;
}

static struct umad_agent *find_server(struct umad_port *port, const struct keel_mad_source *from,
				      const struct keel_mad *mad)
{
	struct umad_service wanted = { .class = mad->class, .class_version = mad->class_version };
	struct umad_agent *agent;

	if (umad_is_vendor_class(mad->class))
		wanted.oui = get_unaligned_be24(mad->oui);
	__set_bit(mad->method, wanted.methods);
	agent = umad_agent_serving(port, from->gid->net_cookie, &wanted);
	return agent && can_take(agent, mad) ? agent : NULL;
}

static void describe_source(struct ib_user_mad_hdr *header, const struct keel_mad_source *from)
{
	header->qpn = cpu_to_be32(from->qpn);
	header->grh_present = true;
	header->gid_index = from->sender.sgid_index;
	header->hop_limit = from->sender.hop_limit;
	header->traffic_class = from->sender.traffic_class;
	header->flow_label = cpu_to_be32(from->sender.flow_label);
	memcpy(header->gid, &from->sender.dgid, sizeof(header->gid));
}

/* A worker receives it, but the file's opener pays for it. */
static struct umad_packet *alloc_unread(const struct umad_file *file)
{
	struct mem_cgroup *previous = set_active_memcg(file->memcg);
	struct umad_packet *packet = kzalloc(sizeof(*packet), GFP_KERNEL_ACCOUNT | __GFP_NORETRY |
							      __GFP_NOWARN);

	set_active_memcg(previous);
	return packet;
}

/* Returns whether an agent has taken the MAD. */
bool umad_deliver(struct umad_port *port, const struct keel_mad_source *from,
		  const struct keel_mad *mad)
{
	struct umad_packet *packet, *request = NULL;
	struct keel_device *dev = port->dev;
	struct umad_agent *agent;

	lockdep_assert_held(&umad_lock);
	if (xa_empty(&port->agents))
		return false;

	agent = is_response(mad) ? find_client(port, from, mad, &request) :
				   find_server(port, from, mad);
	if (!agent)
		return false;

	/* A request has room for its response. If there is no memory, it goes on waiting. */
	packet = request || has_room_to_read(agent->file) ? alloc_unread(agent->file) : NULL;
	if (!packet) {
		keel_count(dev, KEEL_COUNT_CM_BACKLOG);
		return true;
	}
	if (request) {
		end_wait(agent->file, request);
		kfree(request);
	}

	packet->header.id = agent->id;
	describe_source(&packet->header, from);
	packet->mad = *mad;
	packet->length = sizeof(*mad);
	add_unread(agent->file, packet);
	keel_count(dev, KEEL_COUNT_CM_RECEIVED);
	return true;
}
