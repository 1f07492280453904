/* Sizes x86-64 instructions that are newer than capstone: AVX-512, mask registers, CET, GFNI. */
#include "disasm/lift.h"

static int register_encoded(unsigned number)
{
	static const int8_t low[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
				     X86_RSP, X86_RBP, X86_RSI, X86_RDI};
	return number < 8 ? low[number] : (int)number;
}

struct opcode {
	unsigned map; /* 1 for 0F, 2 for 0F 38, 3 for 0F 3A */
	uint8_t byte;
	unsigned reg_high, rm_high; /* 8 where the prefix extends that ModRM field */
};

static bool read_opcode(struct cursor *cursor, struct opcode *opcode)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
	uint8_t byte, rex = 0;
	do
		byte = cursor_u8(cursor);
	while (byte && strchr(prefixes, byte));
	if ((byte & 0xf0) == 0x40) {
		rex = byte;
		byte = cursor_u8(cursor);
	}
	uint8_t next = cursor_u8(cursor);
	if (byte == 0x0f) {
		unsigned map = next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
		*opcode = (struct opcode){map, map > 1 ? cursor_u8(cursor) : next, (rex & 4) * 2,
					  (rex & 1) * 8};
		return map > 1 || next == 0x01 || (next >= 0x18 && next <= 0x1f) || next == 0xae ||
		       next == 0xc7;
	}
	if (byte != 0xc5 && byte != 0xc4 && byte != 0x62)
		return false;
	cursor_take(cursor, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
	*opcode = (struct opcode){byte == 0xc5 ? 1 : next & 7, cursor_u8(cursor),
				  next & 0x80 ? 0 : 8, byte == 0xc5 || (next & 0x20) ? 0 : 8};
	return opcode->map != 0;
}

static void skip_memory_operand(struct cursor *cursor, uint8_t modrm)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return;
	if (base == 4)
		base = cursor_u8(cursor) & 7;
	cursor_take(cursor, mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

size_t x86_measure(struct bytes code, uint64_t *clobbers)
{
	struct cursor cursor =
		cursor_over((struct bytes){code.data, MIN(code.size, INSTRUCTION_BYTES_MAX)});
	struct opcode opcode;
	if (!read_opcode(&cursor, &opcode))
		return 0;
	uint8_t modrm = cursor_u8(&cursor);
	skip_memory_operand(&cursor, modrm);
	bool first_map = opcode.map == 1;
	if (opcode.map == 3 ||
	    (first_map && is_among(opcode.byte, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6")))
		cursor_u8(&cursor);

	*clobbers = 0;
	if (first_map && is_among(opcode.byte, "\x2c\x2d\x50\x93\xc5\xd7"))
		*clobbers = REG_BIT(register_encoded((modrm >> 3 & 7) + opcode.reg_high));
	else if (first_map && opcode.byte == 0x01)
		*clobbers = REG_BIT(X86_RAX) | REG_BIT(X86_RDX);
	else if (modrm >= 0xc0 &&
		 (first_map ? is_among(opcode.byte, "\xc7") ||
				      (opcode.byte == 0x1e && (modrm & 0x38) == 8)
			    : opcode.map == 3 && is_among(opcode.byte, "\x14\x15\x16\x17")))
		*clobbers = REG_BIT(register_encoded((modrm & 7) + opcode.rm_high));
	return cursor.failed ? 0 : cursor_offset(&cursor);
}
