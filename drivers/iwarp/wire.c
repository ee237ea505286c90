// SPDX-License-Identifier: GPL-2.0
/*
 * Encoding and decoding. A peer on this host can send pages by reference and change them while
 * they are being decoded, so each field is read only once.
 */

#include <kunit/visibility.h>
#include <linux/crc32.h>
#include <linux/nospec.h>
#include <linux/unaligned.h>

#include "soft/crc.h"
#include "wire.h"

#define KEY_SIZE	16
#define LENGTH_SIZE	2
#define DEPTH_MASK	0x3fff
#define PEER_TO_PEER	0x8000

enum { MARKERS = 0x80, CRC = 0x40, REJECT = 0x20, ENHANCED = 0x10 };

enum {
	TAGGED		= 0x8000,
	LAST		= 0x4000,
	DDP_VERSION	= 0x0300,
	DDP_V1		= 0x0100,
	RDMAP_VERSION	= 0x00c0,
	RDMAP_V1	= 0x0040,
	OPCODE		= 0x000f,
};

struct mpa_header {
	char key[KEY_SIZE];
	u8 flags;
	u8 revision;
	__be16 length;
} __packed;

struct header {
	__be16 length;			/* from the next field to the end of the payload */
	__be16 control;
	__be32 stag;
	union {
		__be64 tagged_offset;
		struct {
			__be32 queue;
			__be32 msn;
			__be32 offset;
		} __packed;
	} __packed;
} __packed;

#define TAGGED_HEADER	offsetofend(struct header, tagged_offset)
#define NO_QUEUE	U8_MAX

static const char *const keys[] = { "MPA ID Req Frame", "MPA ID Rep Frame" };

static const u8 queues[IWARP_OPCODES] = {
	[IWARP_WRITE]		= NO_QUEUE,
	[IWARP_READ_RESPONSE]	= NO_QUEUE,
	[IWARP_READ_REQUEST]	= 1,
	[IWARP_TERMINATE]	= 2,
};

static struct crypto_shash *accelerator;

u32 iwarp_mpa_encode(const struct iwarp_mpa *mpa, u8 *out)
{
	u32 length = (mpa->enhanced ? IWARP_IRD_ORD_SIZE : 0) + mpa->data_length;
	struct mpa_header *header = (void *)out;
	u8 *data = out + sizeof(*header);

	memcpy(header->key, keys[mpa->is_reply], KEY_SIZE);
	header->flags = (mpa->wants_markers ? MARKERS : 0) | (mpa->wants_crc ? CRC : 0) |
			(mpa->rejects ? REJECT : 0) | (mpa->enhanced ? ENHANCED : 0);
	header->revision = mpa->revision;
	header->length = htons(length);
	if (mpa->enhanced) {
		put_unaligned_be16(mpa->ird |
				   (mpa->peer_to_peer ? PEER_TO_PEER : 0), data);
		put_unaligned_be16(mpa->ord | mpa->rtr, data + 2);
		data += IWARP_IRD_ORD_SIZE;
	}
	if (mpa->data_length)
		memcpy(data, mpa->data, mpa->data_length);
	return sizeof(*header) + length;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_mpa_encode);

/* Returns the size of the whole MPA request or reply, or 0 if this is neither. */
static u32 read_mpa_header(struct mpa_header *header, const u8 *in)
{
	memcpy(header, in, sizeof(*header));
	barrier();
	if ((memcmp(header->key, keys[0], KEY_SIZE) && memcmp(header->key, keys[1], KEY_SIZE)) ||
	    ntohs(header->length) > IWARP_MAX_PRIVATE_DATA)
		return 0;
	return sizeof(*header) + ntohs(header->length);
}

bool iwarp_mpa_decode(struct iwarp_mpa *mpa, const u8 *in, u32 size)
{
	struct mpa_header header;
	u32 depths;

	if (read_mpa_header(&header, in) != size)
		return false;
	*mpa = (struct iwarp_mpa){
		.is_reply	= !memcmp(header.key, keys[true], KEY_SIZE),
		.rejects	= header.flags & REJECT,
		.wants_crc	= header.flags & CRC,
		.wants_markers	= header.flags & MARKERS,
		.revision	= header.revision,
		.enhanced	= header.revision >= 2 && (header.flags & ENHANCED),
		.data		= in + sizeof(header),
		.data_length	= size - sizeof(header),
	};
	if (!mpa->enhanced)
		return true;
	if (mpa->data_length < IWARP_IRD_ORD_SIZE)
		return false;

	depths = get_unaligned_be32(mpa->data);
	mpa->peer_to_peer = upper_16_bits(depths) & PEER_TO_PEER;
	mpa->ird = upper_16_bits(depths) & DEPTH_MASK;
	mpa->rtr = lower_16_bits(depths) & ~DEPTH_MASK;
	mpa->ord = lower_16_bits(depths) & DEPTH_MASK;
	mpa->data += IWARP_IRD_ORD_SIZE;
	mpa->data_length -= IWARP_IRD_ORD_SIZE;
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_mpa_decode);

u32 iwarp_header_size(enum iwarp_opcode opcode)
{
	return queues[opcode] == NO_QUEUE ? TAGGED_HEADER : sizeof(struct header);
}

u32 iwarp_frame_start(const struct iwarp_frame *frame, u8 *out)
{
	u32 size = iwarp_header_size(frame->opcode);
	struct header *header = (void *)out;
	u16 control = DDP_V1 | RDMAP_V1 | frame->opcode | (frame->last ? LAST : 0);

	header->length = htons(size + frame->length - LENGTH_SIZE);
	header->stag = htonl(frame->stag);
	if (size == TAGGED_HEADER) {
		control |= TAGGED;
		header->tagged_offset = cpu_to_be64(frame->offset);
	} else {
		header->queue = htonl(queues[frame->opcode]);
		header->msn = htonl(frame->msn);
		header->offset = htonl(frame->offset);
	}
	header->control = htons(control);
	return size;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_frame_start);

static u32 checksum(const u8 *bytes, u32 length)
{
	return ~soft_crc_extend(accelerator, crc32c, ~0, bytes, length);
}

u32 iwarp_frame_finish(u8 *out, u32 size, bool crc)
{
	while (size % 4)
		out[size++] = 0;
	put_unaligned_le32(crc ? checksum(out, size) : 0, out + size);
	return size + IWARP_CRC_SIZE;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_frame_finish);

static u32 frame_size(u16 length)
{
	return ALIGN(LENGTH_SIZE + length, 4) + IWARP_CRC_SIZE;
}

enum iwarp_fault iwarp_frame_decode(struct iwarp_frame *frame, const u8 *in, u32 size, bool crc)
{
	u32 end = size - IWARP_CRC_SIZE, header_size;
	struct header header;
	u16 control;

	if (crc && checksum(in, end) != get_unaligned_le32(in + end))
		return IWARP_BAD_CRC;
	if (end < TAGGED_HEADER)
		return IWARP_MALFORMED;
	/* The CRC's place makes up the difference between the two kinds of header. */
	memcpy(&header, in, sizeof(header));
	barrier();

	control = ntohs(header.control);
	if ((control & DDP_VERSION) != DDP_V1)
		return IWARP_BAD_DDP_VERSION;
	if ((control & RDMAP_VERSION) != RDMAP_V1)
		return IWARP_BAD_RDMAP_VERSION;
	frame->opcode = control & OPCODE;
	if (frame->opcode >= IWARP_OPCODES)
		return IWARP_BAD_OPCODE;
	frame->opcode = array_index_nospec(frame->opcode, IWARP_OPCODES);
	header_size = iwarp_header_size(frame->opcode);
	if (control & TAGGED ? header_size != TAGGED_HEADER : header_size == TAGGED_HEADER)
		return IWARP_BAD_OPCODE;
	if (frame_size(ntohs(header.length)) != size ||
	    LENGTH_SIZE + ntohs(header.length) < header_size)
		return IWARP_MALFORMED;

	frame->last = control & LAST;
	frame->stag = ntohl(header.stag);
	frame->payload = in + header_size;
	frame->length = LENGTH_SIZE + ntohs(header.length) - header_size;
	frame->msn = control & TAGGED ? 0 : ntohl(header.msn);
	frame->offset = control & TAGGED ? be64_to_cpu(header.tagged_offset) : ntohl(header.offset);
	if (!(control & TAGGED) && ntohl(header.queue) != queues[frame->opcode])
		return IWARP_BAD_QUEUE;
	return IWARP_NO_FAULT;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_frame_decode);

/* @offender is a whole frame of @size bytes, or NULL. Returns the size of the payload. */
u32 iwarp_terminate_fill(struct iwarp_terminate *terminate, enum iwarp_fault fault,
			 const u8 *offender, u32 size)
{
	const struct iwarp_fault_info *info = &iwarp_faults[fault];
	u16 control = offender ? get_unaligned_be16(offender + LENGTH_SIZE) : 0;
	bool is_read = (control & (TAGGED | OPCODE)) == IWARP_READ_REQUEST;
	u32 quoted = control & TAGGED ? TAGGED_HEADER :
		     is_read ? sizeof(terminate->headers) : sizeof(struct header);

	terminate->code = htons((control & TAGGED) && info->tagged_code ? info->tagged_code :
									  info->code);
	terminate->follows = 0;
	if (!offender || fault == IWARP_BAD_CRC || size < quoted + IWARP_CRC_SIZE)
		return offsetof(struct iwarp_terminate, headers);

	terminate->follows = htons(IWARP_HAS_DDP_HEADER);
	if (is_read)
		terminate->follows |= htons(IWARP_HAS_READ_REQUEST);
	memcpy(terminate->headers, offender, quoted);
	return offsetof(struct iwarp_terminate, headers) + quoted;
}

/* A header that is not MPA's counts as a whole unit, so that decoding refuses it at once. */
static u32 unit_size(const struct iwarp_framer *framer, const u8 *start)
{
	struct mpa_header header;

	if (framer->mpa_done)
		return frame_size(get_unaligned_be16(start));
	return read_mpa_header(&header, start) ?: sizeof(header);
}

static const u8 *take(struct iwarp_bytes *input, u32 length)
{
	input->data += length;
	input->length -= length;
	return input->data - length;
}

/**
 * iwarp_framer_next() - find the next MPA request, reply or FPDU
 * @framer: the stream's state
 * @input: its next bytes, from which those that are used are taken
 * @unit: the result, which is valid until the next call or the end of @input's bytes
 *
 * Return: 0, -EAGAIN when @input is used up, or -ENOBUFS until the buffer has grown.
 */
int iwarp_framer_next(struct iwarp_framer *framer, struct iwarp_bytes *input,
		      struct iwarp_bytes *unit)
{
	u32 prefix = framer->mpa_done ? LENGTH_SIZE : IWARP_MPA_HEADER, size, piece;

	if (!framer->held && input->length >= prefix) {
		size = unit_size(framer, input->data);
		if (size <= input->length) {
			*unit = (struct iwarp_bytes){ take(input, size), size };
			framer->mpa_done = true;
			return 0;
		}
	}

	for (;;) {
		size = framer->held < prefix ? prefix : unit_size(framer, framer->buffer);
		if (framer->held == size)
			break;
		if (size > framer->capacity) {
			framer->wanted = size;
			return -ENOBUFS;
		}
		if (!input->length)
			return -EAGAIN;
		piece = min(size - framer->held, input->length);
		memcpy(framer->buffer + framer->held, take(input, piece), piece);
		framer->held += piece;
	}
	*unit = (struct iwarp_bytes){ framer->buffer, size };
	framer->held = 0;
	framer->mpa_done = true;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(iwarp_framer_next);

/* Undoes the call that has just found the frame @unit, so that the next one finds it again. */
void iwarp_framer_put_back(struct iwarp_framer *framer, struct iwarp_bytes *input,
			   const struct iwarp_bytes *unit)
{
	if (unit->data == framer->buffer) {
		framer->held = unit->length;
	} else {
		input->data -= unit->length;
		input->length += unit->length;
	}
}

void __init iwarp_wire_init(void)
{
	accelerator = soft_crc_open("crc32c", crc32c);
}

void iwarp_wire_exit(void)
{
	crypto_free_shash(accelerator);
}
