#include "symbols/symbol_table.h"

enum {
	VERSION_HIDDEN = 0x8000,
};

static bool set_entries(struct symbol_table *table, struct bytes entries)
{
	table->entries = entries.data;
	table->count = entries.size / (table->binary->arch->word_size == 8 ? sizeof(Elf64_Sym)
									   : sizeof(Elf32_Sym));
	return table->count;
}

static bool open_section(struct binary *binary, uint32_t type, struct symbol_table *table)
{
	*table = (struct symbol_table){.binary = binary, .dynamic = type == SHT_DYNSYM};
	for (size_t i = 0; i < binary->section_count; i++) {
		const struct section *section = &binary->sections[i];
		if (section->type != type || section->link >= binary->section_count)
			continue;
		table->names = binary->sections[section->link].offset;
		table->names_end = table->names + binary->sections[section->link].size;
		return set_entries(table, binary_section_bytes(binary, section));
	}
	return false;
}

bool symbol_table_open_static(struct binary *binary, struct symbol_table *table)
{
	return open_section(binary, SHT_SYMTAB, table);
}

static bool read_u32(struct binary *binary, uint64_t address, uint32_t *value)
{
	struct cursor cursor = cursor_over(binary_bytes_at(binary, address, 4));
	*value = cursor_u32(&cursor);
	return !cursor.failed;
}

/* The last symbol ends the chain of the highest bucket. */
static uint32_t count_by_gnu_hash(struct binary *binary, uint64_t address)
{
	struct cursor header = cursor_over(binary_bytes_at(binary, address, 16));
	uint64_t buckets_size = (uint64_t)cursor_u32(&header) * 4;
	uint32_t first = cursor_u32(&header), last = 0, hash = 0;
	address += 16 + (uint64_t)cursor_u32(&header) * binary->arch->word_size;
	struct cursor buckets = cursor_over(binary_bytes_at(binary, address, buckets_size));
	while (cursor_left(&buckets)) {
		uint32_t start = cursor_u32(&buckets);
		last = MAX(last, start);
	}
	if (last < first)
		return first;
	address += buckets_size + (uint64_t)(last - first) * 4;
	for (; !(hash & 1) && read_u32(binary, address, &hash); address += 4)
		last++;
	return last;
}

bool symbol_table_open_dynamic(struct binary *binary, struct symbol_table *table)
{
	uint64_t entries, entry_size, names, names_size, left, hash;
	uint32_t count = 0;
	if (open_section(binary, SHT_DYNSYM, table))
		return true;
	if (!binary_dynamic_address(binary, DT_SYMTAB, &entries) ||
	    !binary_dynamic(binary, DT_SYMENT, &entry_size) ||
	    !binary_dynamic_address(binary, DT_STRTAB, &names) ||
	    !binary_dynamic(binary, DT_STRSZ, &names_size) ||
	    !binary_offset_of(binary, names, &table->names, &left))
		return false;
	table->names_end = table->names + MIN(names_size, left);
	if (binary_dynamic_address(binary, DT_HASH, &hash))
		read_u32(binary, hash + 4, &count);
	else if (binary_dynamic_address(binary, DT_GNU_HASH, &hash))
		count = count_by_gnu_hash(binary, hash);
	return set_entries(table, binary_bytes_at(binary, entries, count * entry_size));
}

void symbol_table_fetch_names(const struct symbol_table *table)
{
	if (table->count)
		binary_file_range(table->binary, table->names, table->names_end - table->names);
}

bool symbol_table_is_superseded(const struct symbol_table *table, size_t index)
{
	uint64_t versions;
	if (!table->dynamic || !binary_dynamic_address(table->binary, DT_VERSYM, &versions))
		return false;
	struct cursor version =
		cursor_over(binary_bytes_at(table->binary, versions + index * 2, 2));
	return cursor_u16(&version) & VERSION_HIDDEN;
}
