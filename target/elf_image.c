#include "target/elf_image.h"

enum {
	SEGMENTS_MAX = 1 << 24,
};

unsigned elf_type_of(struct bytes start)
{
	if (start.size < EI_NIDENT + 2 || memcmp(start.data, ELFMAG, SELFMAG) != 0)
		return ET_NONE;
	return start.data[EI_NIDENT + (start.data[EI_DATA] == ELFDATA2MSB)];
}

static bool read_segment(struct elf_image *image, struct bytes bytes, size_t index,
			 struct segment *segment)
{
	bool wide = image->arch->word_size == 8;
	size_t size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	struct bytes stored = bytes_within(bytes, image->header.e_phoff + index * size, size);
	union {
		Elf32_Phdr narrow;
		Elf64_Phdr wide;
	} entry;
	Elf_Data from = {(void *)stored.data, ELF_T_PHDR, EV_CURRENT, size, 0, 1};
	Elf_Data to = {&entry, ELF_T_PHDR, EV_CURRENT, sizeof(entry), 0, 1};
	/* gelf_getphdr gives up on the whole table when the end of the file is missing. */
	if (stored.size < size || !gelf_xlatetom(image->elf, &to, &from, ELFDATA2LSB))
		return false;
#define WIDENED(from)                                                                      \
	(struct segment){(from).p_type,   (from).p_flags,  (from).p_vaddr, (from).p_paddr, \
			 (from).p_offset, (from).p_filesz, (from).p_memsz, (from).p_align}
	*segment = wide ? WIDENED(entry.wide) : WIDENED(entry.narrow);
	return true;
}

static size_t count_segments(struct elf_image *image, struct bytes bytes)
{
	const GElf_Ehdr *header = &image->header;
	size_t size = gelf_fsize(image->elf, ELF_T_PHDR, 1, EV_CURRENT);
	uint64_t count = header->e_phnum;
	if (count == PN_XNUM) {
		GElf_Shdr section;
		struct segment notes;
		if (gelf_getshdr(elf_getscn(image->elf, 0), &section) && section.sh_info)
			count = section.sh_info;
		else if (read_segment(image, bytes, 0, &notes))
			/* The count went with the end of a core, whose notes follow the table. */
			count = (notes.offset - header->e_phoff) / size;
	}
	if (!header->e_phoff)
		return 0;
	return MIN(MIN(count, SEGMENTS_MAX),
		   bytes_within(bytes, header->e_phoff, UINT64_MAX).size / size);
}

struct error *elf_image_open(struct bytes bytes, struct arena *arena, struct elf_image *image)
{
	*image = (struct elf_image){};
	if (elf_type_of(bytes) == ET_NONE)
		return error_failed("Not an ELF file.");
	elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)bytes.data, bytes.size);
	if (!image->elf || !gelf_getehdr(image->elf, &image->header))
		return error_failed("The ELF header is damaged or cut short.");
	unsigned word_size = gelf_getclass(image->elf) == ELFCLASS64 ? 8 : 4;
	bool little = image->header.e_ident[EI_DATA] == ELFDATA2LSB;
	image->arch = little ? arch_for_elf(image->header.e_machine, word_size) : nullptr;
	if (!image->arch)
		return error_create(ERROR_UNSUPPORTED,
				    "Unsupported machine (ELF machine %u, %u-bit%s); cairn reads "
				    "x86-64, ARM and AArch64.",
				    image->header.e_machine, word_size * 8,
				    little ? "" : ", big-endian");

	size_t count = count_segments(image, bytes);
	image->segments = arena_alloc(arena, count * sizeof(*image->segments));
	while (image->segment_count < count && read_segment(image, bytes, image->segment_count,
							    &image->segments[image->segment_count]))
		image->segment_count++;
	return nullptr;
}

void elf_image_close(struct elf_image *image)
{
	elf_end(image->elf);
	image->elf = nullptr;
}

const struct segment *segment_of_type(const struct segment *segments, size_t count, uint32_t type)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == type)
			return &segments[i];
	return nullptr;
}

const struct segment *segment_loaded_at(const struct segment *segments, size_t count,
					uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD && address >= segments[i].address &&
		    address - segments[i].address < segments[i].memory_size)
			return &segments[i];
	return nullptr;
}

static struct bytes take_padded(struct cursor *cursor, uint32_t size)
{
	struct bytes taken = {cursor_take(cursor, size), size};
	cursor_take(cursor, MIN(-size & 3, cursor_left(cursor)));
	return taken;
}

bool note_next(struct cursor *notes, struct note *note)
{
	uint32_t owner_size = cursor_u32(notes);
	uint32_t body_size = cursor_u32(notes);
	note->type = cursor_u32(notes);
	note->owner = take_padded(notes, owner_size);
	note->body = take_padded(notes, body_size);
	return !notes->failed;
}

bool note_is_from(const struct note *note, const char *owner)
{
	return same_bytes(note->owner, (struct bytes){(const uint8_t *)owner, strlen(owner) + 1});
}

struct bytes notes_build_id(struct bytes notes)
{
	struct note note;
	for (struct cursor cursor = cursor_over(notes); note_next(&cursor, &note);)
		if (note.type == NT_GNU_BUILD_ID && note_is_from(&note, "GNU") &&
		    note.body.size <= BUILD_ID_MAX)
			return note.body;
	return (struct bytes){};
}
