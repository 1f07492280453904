/* One ELF symbol table, read in place. */
#pragma once

#include "symbols/binary.h"

struct symbol_table {
	struct binary *binary;
	const uint8_t *entries;
	size_t count;
	uint64_t names, names_end; /* file offsets */
	bool dynamic;
};

struct raw_symbol {
	uint64_t value, size;
	uint32_t name;
	uint16_t section;
	uint8_t type, binding;
};

/* These leave the table empty and give false if the binary has none. */
bool symbol_table_open_static(struct binary *binary, struct symbol_table *table);
bool symbol_table_open_dynamic(struct binary *binary, struct symbol_table *table);
/* For a reader of many names, which would otherwise cross a slow link one by one. */
void symbol_table_fetch_names(const struct symbol_table *table);
/* Whether a dynamic symbol is an older version, which no new program links to. */
bool symbol_table_is_superseded(const struct symbol_table *table, size_t index);

static inline struct raw_symbol symbol_table_entry(const struct symbol_table *table, size_t index)
{
#define FIELD(type, name) load_le(entry + offsetof(type, name), sizeof(((type *)0)->name))
#define DECODED(type)                                                               \
	(struct raw_symbol)                                                         \
	{                                                                           \
		FIELD(type, st_value), FIELD(type, st_size), FIELD(type, st_name),  \
			FIELD(type, st_shndx), ELF32_ST_TYPE(FIELD(type, st_info)), \
			ELF32_ST_BIND(FIELD(type, st_info))                         \
	}
	bool wide = table->binary->arch->word_size == 8;
	const uint8_t *entry =
		table->entries + index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	return wide ? DECODED(Elf64_Sym) : DECODED(Elf32_Sym);
#undef DECODED
#undef FIELD
}

static inline const char *symbol_table_name(const struct symbol_table *table,
					    const struct raw_symbol *symbol)
{
	return binary_string(table->binary, table->names + symbol->name, table->names_end);
}
