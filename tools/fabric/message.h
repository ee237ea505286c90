/* SPDX-License-Identifier: MIT */
/* A message that has arrived, until a receive takes it. Of an offer there is only the envelope. */
#ifndef FABRIC_MESSAGE_H
#define FABRIC_MESSAGE_H

#include "endpoint.h"

struct message {
	TAILQ_ENTRY(message) node;	/* in the peer's early, or in a list of the endpoint */
	TAILQ_ENTRY(message) of_peer;	/* in the peer's unexpected */
	struct peer *peer;
	void *claimant;			/* the context of the peek that has claimed it */
	struct op *receive;		/* whose buffer its parts go to, if that is known early */
	char *payload;			/* in a buffer of the QP, until it is kept */
	uint64_t flags;			/* FI_TAGGED and FI_REMOTE_CQ_DATA */
	uint64_t tag;
	uint64_t cq_data;
	uint64_t length;
	uint32_t number;
	uint32_t start;			/* of the payload in the message, until it is kept */
	uint32_t arrived;		/* bytes */
	bool offered;
	bool kept;
	char copy[];
};

static inline bool message_is_whole(const struct message *message)
{
	return message->offered || message->arrived == message->length;
}

bool message_admit(const struct message *message);
struct message *message_keep(struct message *message);
bool message_add_part(struct message *message, const struct message *part);
void message_drop(struct message *message);

#endif
