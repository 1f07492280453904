/* Dynamic relocations, read through the dynamic segment so that no sections are needed. */
#include "support/vec.h"
#include "symbols/symbol_table.h"

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

struct relocations {
	VEC(struct relocation) all;
};

struct reader {
	struct binary *binary;
	struct relocations *relocations;
	struct symbol_table symbols;
	size_t word;
	uint32_t relative, indirect, jump_slot, global_data; /* this machine's types */
};

static struct cursor table_of(struct binary *binary, int64_t address_tag, int64_t size_tag)
{
	uint64_t address, size;
	if (!binary_dynamic_address(binary, address_tag, &address) ||
	    !binary_dynamic(binary, size_tag, &size))
		return cursor_over((struct bytes){});
	return cursor_over(binary_bytes_at(binary, address, size));
}

static uint64_t addend_in_place(const struct reader *reader, uint64_t address, uint32_t type)
{
	bool relative = type == reader->relative || type == reader->indirect;
	/* A slot holds the address of the lazy resolver, or whatever the loader put there. */
	if (type == reader->jump_slot || type == reader->global_data ||
	    (reader->binary->from_memory && !relative))
		return 0;
	struct bytes word = binary_bytes_at(reader->binary, address, reader->word);
	if (word.size < reader->word)
		return 0;
	return load_le(word.data, word.size) - reader->binary->image_bias;
}

static void read_table(struct reader *reader, struct cursor table, bool with_addends)
{
	unsigned type_bits = reader->word == 8 ? 32 : 8;
	while (cursor_left(&table) >= reader->word * (2 + with_addends)) {
		struct relocation relocation = {.address = cursor_uint(&table, reader->word)};
		uint64_t info = cursor_uint(&table, reader->word);
		uint64_t index = info >> type_bits;
		relocation.type = info & ((UINT64_C(1) << type_bits) - 1);
		relocation.target =
			with_addends ? cursor_uint(&table, reader->word)
				     : addend_in_place(reader, relocation.address, relocation.type);
		if (index >= reader->symbols.count && index)
			continue;
		if (index) {
			struct raw_symbol symbol = symbol_table_entry(&reader->symbols, index);
			relocation.symbol = symbol_table_name(&reader->symbols, &symbol);
			relocation.target += symbol.section == SHN_UNDEF ? 0 : symbol.value;
		}
		relocation.target &= arch_word_mask(reader->binary->arch);
		if (relocation.type)
			VEC_PUSH(&reader->relocations->all, relocation);
	}
}

static void add_relative(struct reader *reader, uint64_t address)
{
	/* Each takes a word of the file, which bounds what a damaged bitmap can claim. */
	if (reader->relocations->all.count >= reader->binary->size / sizeof(uint32_t))
		return;
	uint64_t target = addend_in_place(reader, address, reader->relative);
	VEC_PUSH(&reader->relocations->all,
		 (struct relocation){address, reader->relative, nullptr, target});
}

/* An even word is an address; an odd one is a bitmap of the words that follow. */
static void read_packed(struct reader *reader, struct cursor table)
{
	uint64_t next = 0;
	while (cursor_left(&table) >= reader->word) {
		uint64_t entry = cursor_uint(&table, reader->word);
		if (!(entry & 1)) {
			add_relative(reader, entry);
			next = entry + reader->word;
			continue;
		}
		for (unsigned bit = 1; bit < reader->word * 8; bit++, next += reader->word)
			if (entry >> bit & 1)
				add_relative(reader, next);
	}
}

static void destroy(void *data)
{
	struct relocations *relocations = data;
	VEC_FREE(&relocations->all);
	free(relocations);
}

static struct relocations *load(struct binary *binary)
{
	static const struct reader types[] = {
		[ARCH_X86_64] = {.relative = R_X86_64_RELATIVE,
				 .indirect = R_X86_64_IRELATIVE,
				 .jump_slot = R_X86_64_JUMP_SLOT,
				 .global_data = R_X86_64_GLOB_DAT},
		[ARCH_ARM] = {.relative = R_ARM_RELATIVE,
			      .indirect = R_ARM_IRELATIVE,
			      .jump_slot = R_ARM_JUMP_SLOT,
			      .global_data = R_ARM_GLOB_DAT},
		[ARCH_AARCH64] = {.relative = R_AARCH64_RELATIVE,
				  .indirect = R_AARCH64_IRELATIVE,
				  .jump_slot = R_AARCH64_JUMP_SLOT,
				  .global_data = R_AARCH64_GLOB_DAT},
	};
	struct reader reader = types[binary->arch->id];
	uint64_t plt_form = 0;
	reader.binary = binary;
	reader.relocations = NEW(struct relocations);
	reader.word = binary->arch->word_size;
	symbol_table_open_dynamic(binary, &reader.symbols);
	symbol_table_fetch_names(&reader.symbols);
	read_table(&reader, table_of(binary, DT_RELA, DT_RELASZ), true);
	read_table(&reader, table_of(binary, DT_REL, DT_RELSZ), false);
	binary_dynamic(binary, DT_PLTREL, &plt_form);
	read_table(&reader, table_of(binary, DT_JMPREL, DT_PLTRELSZ), plt_form == DT_RELA);
	read_packed(&reader, table_of(binary, DT_RELR, DT_RELRSZ));
	VEC_SORT(&reader.relocations->all, compare_keys);
	return reader.relocations;
}

const struct relocation *binary_relocations(struct binary *binary, size_t *count)
{
	if (!binary->slots[SLOT_RELOCATIONS].data) {
		binary->slots[SLOT_RELOCATIONS].data = load(binary);
		binary->slots[SLOT_RELOCATIONS].destroy = destroy;
	}
	const struct relocations *relocations = binary->slots[SLOT_RELOCATIONS].data;
	*count = relocations->all.count;
	return relocations->all.items;
}
