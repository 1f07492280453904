#include "frames/unwind/fde.h"

#include "symbols/dwarf/section.h"

#include <elf.h>
#include <libdwarf/dwarf.h>

enum {
	FORMAT_MASK = 0x0f,
	RELATION_MASK = 0x70,
	HEADER_BYTES_MAX = 4 + 2 * 10,
	SEARCH_ENTRY_SIZE = 8,
};

struct index_entry {
	uint64_t start;
	uint64_t position;
};

/* An entry's position is its address in .eh_frame, and its offset in .debug_frame. */
struct frame_table {
	struct binary *binary;
	enum frame_section section;
	struct bytes debug_frame;
	size_t count;
	uint64_t header, search_table; /* of .eh_frame_hdr; without them, `index` is made */
	VEC(struct index_entry) index;
};

struct frame_tables {
	struct frame_table of[DEBUG_FRAME + 1];
};

struct entry {
	struct pointer_reader body;
	uint64_t next;
	bool is_common;
	uint64_t common; /* the position of its CIE */
};

struct pointer_reader pointer_reader_at(struct binary *binary, uint64_t address, uint64_t size)
{
	return (struct pointer_reader){cursor_over(binary_bytes_at(binary, address, size)), address,
				       binary->arch->word_size};
}

static uint64_t read_number(struct pointer_reader *reader, uint8_t format)
{
	struct cursor *cursor = &reader->cursor;
	switch (format) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, reader->word_size);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return cursor_leb(cursor, format == DW_EH_PE_sleb128);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return sign_extend(cursor_u16(cursor), 16);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return sign_extend(cursor_u32(cursor), 32);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uint64_t pointer_read(struct pointer_reader *reader, uint8_t encoding)
{
	if (encoding == DW_EH_PE_omit)
		return 0;
	uint64_t here = reader->address + cursor_offset(&reader->cursor);
	uint8_t relation = encoding & RELATION_MASK;
	if (relation == DW_EH_PE_aligned)
		cursor_take(&reader->cursor, -here % reader->word_size);
	else if (relation && relation != DW_EH_PE_pcrel)
		cursor_fail(&reader->cursor);
	uint64_t value = read_number(reader, encoding & FORMAT_MASK);
	if (value && relation == DW_EH_PE_pcrel)
		value += here;
	return reader->word_size == 4 ? (uint32_t)value : value;
}

static struct pointer_reader reader_at(const struct frame_table *table, uint64_t position,
				       uint64_t size)
{
	if (table->section == EH_FRAME)
		return pointer_reader_at(table->binary, position, size);
	struct cursor all = cursor_over(table->debug_frame);
	cursor_seek(&all, position);
	return (struct pointer_reader){cursor_slice(&all, MIN(size, cursor_left(&all))), position,
				       table->binary->arch->word_size};
}

/* An entry of length zero is read as an empty common one. */
static bool read_entry(const struct frame_table *table, uint64_t position, struct entry *entry)
{
	struct cursor head = reader_at(table, position, 12).cursor;
	uint64_t length = cursor_u32(&head);
	bool wide = length == UINT32_MAX;
	if (wide)
		length = cursor_u64(&head);
	uint64_t start = position + cursor_offset(&head);
	entry->body = reader_at(table, start, length);
	entry->next = start + length;
	if (head.failed || cursor_left(&entry->body.cursor) != length)
		return false;

	uint64_t id =
		cursor_uint(&entry->body.cursor, wide && table->section == DEBUG_FRAME ? 8 : 4);
	uint64_t common_id = table->section == EH_FRAME ? 0 : wide ? UINT64_MAX : UINT32_MAX;
	entry->is_common = !length || id == common_id;
	entry->common = table->section == EH_FRAME ? start - id : id;
	return true;
}

/* Steps over the counted augmentation data and returns a reader of it. */
static struct pointer_reader take_augmentation(struct pointer_reader *body)
{
	uint64_t size = cursor_uleb(&body->cursor);
	uint64_t address = body->address + cursor_offset(&body->cursor);
	return (struct pointer_reader){cursor_slice(&body->cursor, size), address, body->word_size};
}

static bool parse_augmentation(const char *letters, struct pointer_reader data, struct fde *fde)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			fde->address_encoding = cursor_u8(&data.cursor);
		else if (*letters == 'L')
			fde->lsda_encoding = cursor_u8(&data.cursor);
		else if (*letters == 'P')
			pointer_read(&data, cursor_u8(&data.cursor));
		else if (*letters == 'S')
			fde->signal_frame = true;
		else if (*letters != 'B' && *letters != 'G') /* AArch64's second key, and tags */
			return false;
	}
	return !data.cursor.failed;
}

static bool parse_common(const struct frame_table *table, uint64_t position, struct fde *fde)
{
	struct entry entry;
	if (!read_entry(table, position, &entry) || !entry.is_common)
		return false;
	struct cursor *cursor = &entry.body.cursor;
	uint8_t version = cursor_u8(cursor);
	const char *letters = cursor_string(cursor);
	if (version != 1 && version != 3 && version != 4)
		return false;
	if (version == 4 && (cursor_u8(cursor) != entry.body.word_size || cursor_u8(cursor)))
		return false;
	*fde = (struct fde){.lsda_encoding = DW_EH_PE_omit, .augmented = *letters == 'z'};
	fde->code_factor = cursor_uleb(cursor);
	fde->data_factor = cursor_sleb(cursor);
	fde->return_column = version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor);
	struct pointer_reader data = {.cursor = cursor_over((struct bytes){}), .word_size = 4};
	if (fde->augmented)
		data = take_augmentation(&entry.body);
	fde->common_program = entry.body;
	return parse_augmentation(letters + fde->augmented, data, fde) && !cursor->failed;
}

static bool parse_fde(const struct frame_table *table, struct entry *entry, struct fde *fde)
{
	if (entry->is_common || !parse_common(table, entry->common, fde))
		return false;
	uint64_t start = pointer_read(&entry->body, fde->address_encoding);
	fde->range.start = arch_code_address(table->binary->arch, start);
	fde->range.end =
		fde->range.start + pointer_read(&entry->body, fde->address_encoding & FORMAT_MASK);
	if (fde->augmented) {
		struct pointer_reader data = take_augmentation(&entry->body);
		fde->lsda = pointer_read(&data, fde->lsda_encoding);
	}
	fde->program = entry->body;
	return !entry->body.cursor.failed && fde->range.end >= fde->range.start;
}

/* With an `end` of UINT64_MAX, the first entry of length zero ends the section. */
static void make_index(struct frame_table *table, uint64_t position, uint64_t end)
{
	struct entry entry;
	while (position < end && read_entry(table, position, &entry) && entry.next > position) {
		struct fde fde;
		if (end == UINT64_MAX && entry.next == position + 4)
			break;
		/* Linkers leave the entries of discarded functions at address zero. */
		if (parse_fde(table, &entry, &fde) && fde.range.start &&
		    fde.range.end > fde.range.start)
			VEC_PUSH(&table->index, (struct index_entry){fde.range.start, position});
		position = entry.next;
	}
	VEC_SORT(&table->index, compare_keys);
	table->count = table->index.count;
}

/* Takes the search table of .eh_frame_hdr if it has one. Gives the address of .eh_frame, or 0. */
static uint64_t read_header(struct frame_table *table)
{
	const struct segment *segment = binary_segment(table->binary, PT_GNU_EH_FRAME);
	if (!segment)
		return 0;
	struct pointer_reader reader = pointer_reader_at(table->binary, segment->address,
							 MIN(segment->file_size, HEADER_BYTES_MAX));
	const uint8_t *fields = cursor_take(&reader.cursor, 4);
	if (!fields || fields[0] != 1)
		return 0;
	uint64_t eh_frame = pointer_read(&reader, fields[1]);
	uint64_t count = pointer_read(&reader, fields[2]);
	uint64_t offset = cursor_offset(&reader.cursor);
	const struct segment *load = binary_load_segment_at(table->binary, segment->address);
	uint64_t room = MIN(segment->file_size - offset, load ? load->file_size : 0);
	if (!reader.cursor.failed && fields[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count &&
	    count <= MIN(room, INT32_MAX) / SEARCH_ENTRY_SIZE) {
		table->header = segment->address;
		table->search_table = segment->address + offset;
		table->count = count;
	}
	return eh_frame;
}

static void open_eh_frame(struct frame_table *table)
{
	uint64_t address = read_header(table);
	if (table->search_table)
		return;
	const struct section *section = binary_section(table->binary, ".eh_frame");
	if (section && section->type != SHT_NOBITS)
		make_index(table, section->address, section->address + section->size);
	else if (address)
		make_index(table, address, UINT64_MAX);
}

static void destroy_tables(void *data)
{
	struct frame_tables *tables = data;
	for (size_t i = 0; i < COUNT_OF(tables->of); i++)
		VEC_FREE(&tables->of[i].index);
	free(tables);
}

static const struct frame_table *table_of(struct binary *binary, enum frame_section section)
{
	if (!binary->slots[SLOT_CFI].data) {
		binary->slots[SLOT_CFI].data = NEW(struct frame_tables);
		binary->slots[SLOT_CFI].destroy = destroy_tables;
	}
	struct frame_tables *tables = binary->slots[SLOT_CFI].data;
	struct frame_table *table = &tables->of[section];
	if (table->binary)
		return table;
	table->binary = binary;
	table->section = section;
	if (section == EH_FRAME) {
		open_eh_frame(table);
	} else {
		table->debug_frame = debug_section(binary, ".debug_frame");
		make_index(table, 0, table->debug_frame.size);
	}
	return table;
}

static struct index_entry index_entry(const struct frame_table *table, size_t number)
{
	if (!table->search_table)
		return table->index.items[number];
	uint64_t address = table->search_table + (uint64_t)number * SEARCH_ENTRY_SIZE;
	struct cursor pair = reader_at(table, address, SEARCH_ENTRY_SIZE).cursor;
	uint64_t start = table->header + sign_extend(cursor_u32(&pair), 32);
	uint64_t position = table->header + sign_extend(cursor_u32(&pair), 32);
	return (struct index_entry){arch_code_address(table->binary->arch, start), position};
}

const char *fde_find(struct binary *binary, enum frame_section section, uint64_t address,
		     struct fde *fde)
{
	static const char uncovered[] = "no entry covers the address";
	const struct frame_table *table = table_of(binary, section);
	if (!table->count)
		return "the file has no call frame information";
	size_t low = 0;
	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (index_entry(table, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return uncovered;
	struct entry entry;
	if (!read_entry(table, index_entry(table, low - 1).position, &entry) ||
	    !parse_fde(table, &entry, fde))
		return "the entry is damaged";
	return address >= fde->range.start && address < fde->range.end ? nullptr : uncovered;
}

size_t fde_count(struct binary *binary, enum frame_section section)
{
	return table_of(binary, section)->count;
}

uint64_t fde_start(struct binary *binary, enum frame_section section, size_t number)
{
	return index_entry(table_of(binary, section), number).start;
}
