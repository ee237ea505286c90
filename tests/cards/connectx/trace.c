// SPDX-License-Identifier: GPL-2.0
/* A line in the log for each command, with every bit that is set in a context. */
#include "connectx.h"
#include "wqe.h"

struct named_field {
	const char *name;
	struct field field;
	const struct named_field *parts;
};

#include "connectx-fields.h"

static const struct {
	u16 opcode;
	const struct named_field *fields;
} layouts[] = {
	{ MLX5_CMD_OP_CREATE_QP, create_qp_in_fields },
	{ MLX5_CMD_OP_RST2INIT_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_INIT2INIT_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_INIT2RTR_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_RTR2RTS_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_RTS2RTS_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_SQERR2RTS_QP, rst2init_qp_in_fields },
	{ MLX5_CMD_OP_CREATE_CQ, create_cq_in_fields },
	{ MLX5_CMD_OP_CREATE_MKEY, create_mkey_in_fields },
	{ MLX5_CMD_OP_CREATE_RMP, create_rmp_in_fields },
	{ MLX5_CMD_OP_MODIFY_RMP, modify_rmp_in_fields },
	{ MLX5_CMD_OP_SET_ROCE_ADDRESS, set_roce_address_in_fields },
};

static void print_field(const u8 *bytes, const char *prefix, const struct named_field *named)
{
	unsigned int end = named->field.offset + named->field.width;
	struct field digit = { named->field.offset, named->field.width % 4 ?: 4 };
	bool started = false;

	for (; digit.offset < end; digit.offset += digit.width, digit.width = 4) {
		unsigned int value = get_field(bytes, digit);

		if (value && !started)
			fprintf(card_log, " %s%s=0x", prefix, named->name);
		started |= value;
		if (started)
			fprintf(card_log, "%x", value);
	}
}

/* Only the alternate path needs a prefix to tell its fields from others. */
static void print_fields(const u8 *bytes, const char *prefix, const struct named_field *named)
{
	for (; named->name; named++) {
		bool alternate = !strcmp(named->name, "secondary_address_path");

		if (named->parts)
			print_fields(bytes + named->field.offset / 8, alternate ? "alternate_" : "",
				     named->parts);
		else if (strcmp(named->name, "opcode"))
			print_field(bytes, prefix, named);
	}
}

void trace_command(const struct command *cmd)
{
	const struct object *object = cmd->object;
	u16 opcode = GET(nop_in, cmd->in, opcode);

	fprintf(card_log, "%s port=%u", cmd->name, cmd->fn->index);
	if (object)
		fprintf(card_log, " object=%#x", object->number);
	if (cmd->status)
		fprintf(card_log, " status=%#x", cmd->status);
	if (cmd->pages)
		fprintf(card_log, " pages=%#x", cmd->pages);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].opcode == opcode)
			print_fields(cmd->in, "", layouts[i].fields);
	fputc('\n', card_log);
}

/* A key has become valid, by a command or by a UMR. */
void trace_key(const struct mkey *mkey)
{
	fprintf(card_log, "VALID_MKEY port=%u object=%#x", mkey->object.fn->index,
		mkey->object.number);
	print_fields(mkey->context, "", mkc_fields);
	fputc('\n', card_log);
}

void trace_umr(const struct qp *qp, const u8 *wqe)
{
	fprintf(card_log, "UMR port=%u object=%#llx qpn=%#x fence=%#x flags=%#x mask=%#llx",
		qp->object.fn->index, load_be(wqe + CONTROL_IMMEDIATE, 3), qp->object.number,
		wqe[CONTROL_FLAGS] & CONTROL_FENCE, wqe[UMR_FLAGS], load_be(wqe + UMR_MASK, 8));
	fprintf(card_log, " pairs=%#llx offset=%#llx\n", load_be(wqe + UMR_PAIRS, 2),
		umr_offset(wqe));
}
