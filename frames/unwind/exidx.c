#include "frames/unwind/exidx.h"

#include "frames/unwind/tables.h"

#include <elf.h>

enum {
	ENTRY_SIZE = 8,
	CANNOT_UNWIND = 1,
};

#define COMPACT_BIT UINT32_C(0x80000000)

static const char damaged[] = "the entry is damaged";

struct exidx {
	struct bytes bytes;
	uint64_t address;
	size_t count;
};

static struct exidx exidx_of(struct binary *binary)
{
	struct exidx table = {};
	if (binary->arch->id != ARCH_ARM)
		return table;
	const struct segment *segment = binary_segment(binary, PT_ARM_EXIDX);
	const struct section *section = segment ? nullptr : binary_section(binary, ".ARM.exidx");
	if (!segment && !section)
		return table;
	table.address = segment ? segment->address : section->address;
	table.bytes = binary_bytes_at(binary, table.address,
				      segment ? segment->file_size : section->size);
	table.count = table.bytes.size / ENTRY_SIZE;
	return table;
}

static uint64_t entry_start(const struct exidx *table, size_t number)
{
	size_t offset = number * ENTRY_SIZE;
	uint32_t word = (uint32_t)load_le(table->bytes.data + offset, 4);
	return follow_prel31(table->address + offset, word) & ~UINT64_C(1);
}

static bool read_word(struct binary *binary, uint64_t address, uint32_t *word)
{
	struct cursor cursor = cursor_over(binary_bytes_at(binary, address, 4));
	*word = cursor_u32(&cursor);
	return !cursor.failed;
}

/* Opcodes run from a word's most significant byte to its least. */
static void add_opcodes(struct exidx_entry *entry, uint32_t word, int count)
{
	while (count--)
		entry->opcodes[entry->opcode_count++] = (uint8_t)(word >> count * 8);
}

/* `word` lies at `place`, and is the first of the entry's data; in the index, the only one. */
static const char *read_opcodes(struct binary *binary, uint64_t place, uint32_t word, bool in_index,
				struct exidx_entry *entry)
{
	unsigned more = 0, personality = word >> 24 & 0x7f;
	if (!(word & COMPACT_BIT)) {
		/* Every personality routine in use lays its opcodes out as GCC's does. */
		place += 4;
		if (!read_word(binary, place, &word))
			return damaged;
		more = word >> 24;
		add_opcodes(entry, word, 3);
	} else if (personality == 0) {
		add_opcodes(entry, word, 3);
		entry->scope_size = 4;
	} else if (personality <= 2) {
		more = word >> 16 & 0xff;
		add_opcodes(entry, word, 2);
		entry->scope_size = 4 * personality;
	} else {
		return "the entry has a reserved personality";
	}
	if (in_index)
		return more ? damaged : nullptr;
	entry->lsda = place + 4 + 4 * more;
	while (more--) {
		place += 4;
		if (!read_word(binary, place, &word))
			return damaged;
		add_opcodes(entry, word, 4);
	}
	return nullptr;
}

const char *exidx_find(struct binary *binary, uint64_t address, struct exidx_entry *entry)
{
	struct exidx table = exidx_of(binary);
	if (!table.count)
		return "the file has no exception index";
	size_t low = 0;
	for (size_t high = table.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (entry_start(&table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	uint64_t start = low ? entry_start(&table, low - 1) : 0;
	const struct segment *segment = binary_load_segment_at(binary, address);
	if (!low || !segment || start < segment->address)
		return "no entry covers the address";
	entry->reach = (struct span){start, segment->address + segment->memory_size};
	if (low < table.count)
		entry->reach.end = MIN(entry->reach.end, entry_start(&table, low));
	entry->lsda = entry->opcode_count = entry->scope_size = 0;

	size_t offset = (low - 1) * ENTRY_SIZE + 4;
	uint64_t place = table.address + offset;
	uint32_t word = (uint32_t)load_le(table.bytes.data + offset, 4);
	if (word == CANNOT_UNWIND)
		return "the entry says \"cannot unwind\"";
	bool in_index = word & COMPACT_BIT;
	if (!in_index) {
		place = follow_prel31(place, word);
		if (!read_word(binary, place, &word))
			return damaged;
	}
	return read_opcodes(binary, place, word, in_index, entry);
}

/* The virtual stack pointer: one of the callee's registers, or the CFA, plus an offset. */
struct decoding {
	struct row *row;
	int base;
	int64_t offset;
	const char *problem;
};

/* Gives the virtual stack pointer the value that `reg` has at this point. */
static void load_vsp(struct decoding *state, int reg)
{
	const struct rule *saved = row_rule(state->row, reg);
	if (saved && state->row->cfa.kind == RULE_AT) {
		state->problem = "the entry loads the stack pointer from memory twice";
	} else if (saved) {
		state->row->cfa = rule_at(NO_REGISTER, saved->base, saved->offset);
		state->base = BASE_CFA;
	} else {
		state->base = reg;
	}
	state->offset = 0;
}

static void pop_core(struct decoding *state, unsigned mask)
{
	if (!mask)
		state->problem = "the entry refuses to unwind";
	for (int reg = 0; reg <= ARM_PC; reg++) {
		if (mask & REG_BIT(reg)) {
			row_set(state->row, rule_at(reg, state->base, state->offset));
			state->offset += 4;
		}
	}
	if (mask & REG_BIT(ARM_SP))
		load_vsp(state, ARM_SP);
}

/* `range` holds the first register's number above the count less one. */
static void pop_doubles(struct decoding *state, unsigned bank, uint8_t range)
{
	unsigned first = bank + (range >> 4), last = first + (range & 15);
	if (last > 31) {
		state->problem = damaged;
		return;
	}
	for (unsigned number = first; number <= last; number++, state->offset += 8)
		if (number >= 8 && number < 16) /* the callee-saved ones */
			row_set(state->row,
				rule_at(ARM_D0 + (int)number, state->base, state->offset));
}

/* The opcodes from 0xb1 up. FSTMFDX stores a word more than VPUSH does. */
static void decode_extension(struct decoding *state, uint8_t opcode, struct cursor *code)
{
	uint8_t count = opcode & 7;
	if (opcode == 0xb1 || opcode == 0xc7) {
		uint8_t mask = cursor_u8(code);
		if (!mask || mask > 15)
			state->problem = damaged;
		else if (opcode == 0xb1)
			pop_core(state, mask);
		else /* iWMMXt control registers */
			state->offset += 4 * __builtin_popcount(mask);
	} else if (opcode == 0xb2) {
		state->offset += 0x204 + (uint32_t)(cursor_uleb(code) << 2);
	} else if (opcode == 0xb3 || (opcode & 0xf8) == 0xb8) {
		pop_doubles(state, 0, opcode == 0xb3 ? cursor_u8(code) : 0x80 | count);
		state->offset += 4;
	} else if (opcode == 0xb4) { /* the return address's authentication code */
		state->offset += 4;
	} else if (opcode >= 0xc0 && opcode <= 0xc6) { /* iWMMXt data registers */
		state->offset += 8 * (1 + (opcode == 0xc6 ? cursor_u8(code) & 15 : count));
	} else if (opcode == 0xc8 || opcode == 0xc9) {
		pop_doubles(state, opcode == 0xc8 ? 16 : 0, cursor_u8(code));
	} else if ((opcode & 0xf8) == 0xd0) {
		pop_doubles(state, 0, 0x80 | count);
	} else if (opcode != 0xb5) { /* which only names the modifier for authentication */
		state->problem = "the entry has a reserved opcode";
	}
}

static void decode_opcode(struct decoding *state, uint8_t opcode, struct cursor *code)
{
	int low = opcode & 15;
	if (opcode < 0x80)
		state->offset += (opcode & 0x40 ? -4 : 4) * ((opcode & 0x3f) + 1);
	else if (opcode < 0x90)
		pop_core(state, low << 12 | cursor_u8(code) << 4);
	else if (opcode < 0xa0 && low != ARM_SP && low != ARM_PC)
		load_vsp(state, low);
	else if (opcode >= 0xa0 && opcode < 0xb0)
		pop_core(state, ((2U << (low & 7)) - 1) << 4 | (low & 8 ? 1U << ARM_LR : 0));
	else
		decode_extension(state, opcode, code);
}

/* The final virtual stack pointer is the caller's. It is the CFA too, unless a load took that. */
static void finish_row(const struct decoding *state, struct row *row)
{
	row_unset(row, ARM_SP);
	if (row->cfa.kind == RULE_AT) {
		if (state->base != BASE_CFA || state->offset)
			row_set(row, rule_value(ARM_SP, state->base, state->offset));
	} else {
		row->cfa = rule_value(NO_REGISTER, state->base, state->offset);
		for (struct rule *rule = row->rules; rule < row->rules + row->count; rule++)
			if (rule->base == state->base)
				*rule = rule_at(rule->reg, BASE_CFA, rule->offset - state->offset);
	}
	if (row_rule(row, ARM_PC))
		return;
	const struct rule *link = row_rule(row, ARM_LR);
	struct rule rule =
		link ? rule_at(ARM_PC, link->base, link->offset) : rule_value(ARM_PC, ARM_LR, 0);
	row_unset(row, ARM_LR);
	row_set(row, rule);
}

const char *exidx_decode(struct bytes opcodes, struct row *row)
{
	enum {
		FINISH = 0xb0
	};
	*row = (struct row){};
	struct decoding state = {.row = row, .base = ARM_SP};
	struct cursor code = cursor_over(opcodes);
	while (cursor_left(&code) && *code.at != FINISH && !state.problem)
		decode_opcode(&state, cursor_u8(&code), &code);
	finish_row(&state, row);
	return code.failed ? damaged : state.problem;
}

const char *exidx_row(struct binary *binary, uint64_t bias, uint64_t address, struct row *row)
{
	struct exidx_entry entry;
	const char *problem = exidx_find(binary, address, &entry);
	if (problem)
		return problem;
	problem = exidx_decode((struct bytes){entry.opcodes, entry.opcode_count}, row);
	row->bias = bias;
	row->function = (struct span){entry.reach.start + bias, entry.reach.end + bias};
	return problem;
}
