// SPDX-License-Identifier: GPL-2.0
/* Drives an id through the state table, for its client, its peer and the clock. */

#include "id.h"
#include "verbs/verbs.h"

/* Tries come soon at first, for a loss, and then slowly, for a peer that is busy. */
#define FIRST_INTERVAL_MS	250
#define LAST_INTERVAL_MS	4000
#define LONGEST_WAIT_MS		300000

static void set_alarm(struct keel_cm_id *id)
{
	const struct cm_state_info *info = &cm_states[id->state];

	if (info->timeout_ms)
		cm_wake_at(id, info->repeats && time_before(id->next_try, id->deadline) ?
			       id->next_try : id->deadline);
}

/* With some spread, so that the requests of one burst do not all come again at once. */
static void plan_next_try(struct keel_cm_id *id, unsigned int interval_ms)
{
	id->interval_ms = interval_ms;
	id->next_try = jiffies +
		       msecs_to_jiffies(interval_ms + get_random_u32_below(interval_ms / 4));
}

static void enter(struct keel_cm_id *id, enum cm_state state)
{
	id->state = state;
	id->entered = jiffies;
	id->deadline = id->entered + msecs_to_jiffies(cm_states[state].timeout_ms);
	plan_next_try(id, FIRST_INTERVAL_MS);
	set_alarm(id);
}

/* The next hop matters while the client sends by the id's path. */
static void update_next_hop_watch(struct keel_cm_id *id, const struct cm_transition *row)
{
	bool found_service = row->from == CM_LOOKUP_SENT && row->event == KEEL_CM_ESTABLISHED;

	if (row->to == CM_REPLY_SENT || (row->to == CM_ESTABLISHED && !id->passive) ||
	    found_service)
		cm_next_hop_watch(id);
	else if (row->to != CM_ESTABLISHED)
		cm_next_hop_unwatch(id);
}

/* A peer that keeps asking for more time gets it, but not for ever. */
static void extend_deadline(struct keel_cm_id *id, unsigned int wait_ms)
{
	unsigned long latest = id->entered + msecs_to_jiffies(LONGEST_WAIT_MS);
	unsigned long asked = jiffies + msecs_to_jiffies(min(wait_ms, LONGEST_WAIT_MS));

	if (time_after(asked, id->deadline))
		id->deadline = time_before(asked, latest) ? asked : latest;
}

/* Returns the row that applied, or NULL if there is none and nothing has changed. */
const struct cm_transition *cm_advance(struct keel_cm_id *id, enum cm_input input,
				       const struct cm_detail *detail)
{
	const struct cm_transition *row = cm_transition_find(id->state, input);
	static const struct cm_detail none;

	if (!row)
		return NULL;
	detail = detail ?: &none;
	if (row->output != CM_SAY_NOTHING)
		id->device->transport->say(id, row, detail);
	if (row->to != row->from) {
		enter(id, row->to);
		update_next_hop_watch(id, row);
	} else if (input == CM_GOT_WAIT) {
		extend_deadline(id, detail->wait_ms);
	}

	if (row->event != CM_NO_EVENT)
		cm_notify(id, &(struct keel_cm_event){
			.type = row->event, .status = detail->status, .offer = detail->offer,
			.dest = cm_destination(id),
		});
	return row;
}

static void time_out(struct keel_cm_id *id)
{
	struct cm_detail detail = {};

	if (cm_states[id->state].repeats)
		detail.status = cm_refuse(id, -ETIMEDOUT,
					  "id %u gave up %s: %pISc port %u is silent, or its backlog full",
					  id->index, cm_states[id->state].name,
					  keel_printable(&id->peer.addr), id->peer.port);
	cm_advance(id, CM_TIME_OUT, &detail);
}

/* May be early, or meant for a state that the id has left. */
void cm_connection_tick(struct keel_cm_id *id)
{
	const struct cm_state_info *info = &cm_states[id->state];

	if (info->timeout_ms && time_after_eq(jiffies, id->deadline)) {
		time_out(id);
	} else if (info->repeats && time_after_eq(jiffies, id->next_try)) {
		plan_next_try(id, min(id->interval_ms * 2, LAST_INTERVAL_MS));
		id->device->transport->repeat(id);
	}

	if (!id->handler && !cm_states[id->state].timeout_ms)
		cm_id_free(id);
	else
		set_alarm(id);
}

/* For a transport that has spawned and filled in @id. A failure frees it without a word. */
int cm_offer_request(struct keel_cm_id *listener, struct keel_cm_id *id,
		     const struct keel_cm_offer *offer)
{
	struct keel_cm_event event = { .type = KEEL_CM_REQUEST, .offer = *offer, .new_id = id };
	int err;

	id->state = id->qp_type == KEEL_QP_UD ? CM_LOOKUP_RECEIVED : CM_REQUEST_RECEIVED;
	err = cm_notify(listener, &event);
	if (err)
		cm_id_free(id);
	return err;
}

static int check_offer(struct keel_cm_id *id, enum cm_output output,
		       const struct keel_cm_offer *offer)
{
	unsigned int room = id->device->transport->data_room(id, output);
	u32 reads = id->device->dev->attr.max_reads;

	if (offer->data_length > room)
		return keel_refuse(-EINVAL, "%u bytes of private data are given, and %u fit",
				   offer->data_length, room);
	if (id->qp_type != KEEL_QP_UD && max(offer->max_reads, offer->max_peer_reads) > reads)
		return keel_refuse(-EINVAL,
				   "initiator_depth and responder_resources are at most %u", reads);
	return 0;
}

static int request(struct keel_cm_id *id, enum cm_input input, const char *action,
		   const struct cm_detail *detail)
{
	const struct cm_transition *row = cm_transition_find(id->state, input);
	int err = row ? check_offer(id, row->output, &detail->offer) : cm_refuse_state(id, action);

	if (!err && (row->output == CM_SAY_REQUEST || row->output == CM_SAY_REPLY))
		err = id->device->transport->begin(id, &detail->offer);
	if (!err)
		cm_advance(id, input, detail);
	return err;
}

int keel_cm_connect(struct keel_cm_id *id, const struct keel_cm_offer *offer)
{
	guard(mutex)(&cm_lock);
	if (id->state == CM_ROUTED && cm_path(id)->kind == KEEL_PATH_MULTICAST)
		return keel_refuse(-EINVAL, "%pISc is a multicast group, which is joined instead",
				   keel_printable(&id->peer.addr));
	return request(id, id->qp_type == KEEL_QP_UD ? CM_LOOK_UP : CM_CONNECT, "connect",
		       &(struct cm_detail){ .offer = *offer });
}

/* A request is accepted with an offer, and a response with none. */
int keel_cm_accept(struct keel_cm_id *id, const struct keel_cm_offer *offer)
{
	guard(mutex)(&cm_lock);
	if (id->passive && !offer)
		return keel_refuse(-EINVAL, "accepting a request needs its parameters");
	return request(id, CM_ACCEPT, "accept", &(struct cm_detail){
		.offer = id->passive ? *offer : (struct keel_cm_offer){},
	});
}

int keel_cm_reject(struct keel_cm_id *id, u16 reason, const void *data, u8 length)
{
	guard(mutex)(&cm_lock);
	return request(id, CM_REJECT, "reject", &(struct cm_detail){
		.offer = { data, length }, .status = reason,
	});
}

/* The QP has received something, so the peer is ready even if its word of that was lost. */
int keel_cm_established(struct keel_cm_id *id)
{
	guard(mutex)(&cm_lock);
	if (id->state == CM_ESTABLISHED)
		return -EISCONN;
	return cm_advance(id, CM_NOTICE_TRAFFIC, NULL) ? 0 : cm_refuse_state(id, "be established");
}

/* Both sides call this, in any order, so it is no error to find the work done. */
int keel_cm_disconnect(struct keel_cm_id *id)
{
	guard(mutex)(&cm_lock);
	if (id->state < CM_REQUEST_SENT || id->state == CM_REMOVED)
		return cm_refuse_state(id, "disconnect");
	cm_advance(id, CM_DISCONNECT, NULL);
	return 0;
}

/* What keel_qp_modify() needs to move the id's QP to @state, which is INIT, RTR or RTS. */
int keel_cm_qp_attr(struct keel_cm_id *id, enum keel_qp_state state, struct keel_qp_attr *attr,
		    u32 *mask)
{
	guard(mutex)(&cm_lock);
	if (state < KEEL_QP_INIT || state > KEEL_QP_RTS)
		return keel_refuse(-EINVAL, "an id has no attributes for %s",
				   keel_qp_state_name(state));
	if (!id->device)
		return cm_refuse_state(id, "describe a QP without a device");
	*attr = (struct keel_qp_attr){ .state = state };
	return id->device->transport->qp_attr(id, attr, mask);
}
