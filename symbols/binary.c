#include "symbols/binary.h"

#include <sys/stat.h>

#include "support/file.h"

enum {
	HEADERS_GUESS = 1024, /* enough for the program headers and the build ID of most files */
	NOTES_MAX = 1 << 16,
	SECTIONS_MAX = 1 << 20,
	LOADABLE_SEGMENTS_MAX = 1024,
};

struct binary_file {
	struct binary binary;
	struct bytes contents;
	bool on_heap;
	struct image *image; /* fills `contents` on demand; may be null */
	struct arena arena;
};

static struct binary_file *file_of(struct binary *binary)
{
	return CONTAINER_OF(binary, struct binary_file, binary);
}

struct bytes binary_file_range(struct binary *binary, uint64_t offset, uint64_t size)
{
	struct binary_file *file = file_of(binary);
	struct bytes range = bytes_within(file->contents, offset, size);
	if (file->image && range.size && !image_fetch(file->image, offset, range.size))
		return (struct bytes){};
	return range;
}

const char *binary_string(struct binary *binary, uint64_t offset, uint64_t limit)
{
	for (uint64_t size = 32; offset < limit; size *= 4) {
		struct bytes range = binary_file_range(binary, offset, MIN(size, limit - offset));
		if (range.size && memchr(range.data, 0, range.size))
			return (const char *)range.data;
		if (range.size < size)
			break;
	}
	return "";
}

static void read_sections(struct binary_file *file, Elf *elf)
{
	size_t count, names_index;
	GElf_Shdr names, header;
	if (elf_getshdrnum(elf, &count) || count > SECTIONS_MAX ||
	    elf_getshdrstrndx(elf, &names_index) ||
	    !gelf_getshdr(elf_getscn(elf, names_index), &names) || names.sh_type != SHT_STRTAB)
		return;
	binary_file_range(&file->binary, names.sh_offset, names.sh_size);
	struct section *sections = arena_alloc(&file->arena, count * sizeof(*sections));
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getshdr(elf_getscn(elf, i), &header))
			return;
		sections[i] = (struct section){
			.name = binary_string(&file->binary, names.sh_offset + header.sh_name,
					      names.sh_offset + names.sh_size),
			.type = header.sh_type,
			.link = header.sh_link,
			.flags = header.sh_flags,
			.address = header.sh_addr,
			.offset = header.sh_offset,
			.size = header.sh_size,
		};
	}
	file->binary.sections = sections;
	file->binary.section_count = count;
}

static struct bytes build_id_in(struct binary *binary, uint64_t offset, uint64_t size)
{
	return notes_build_id(binary_file_range(binary, offset, MIN(size, NOTES_MAX)));
}

/* Sections come first: in a debug file, the segments describe another file. */
static struct bytes find_build_id(struct binary *binary)
{
	struct bytes id = {};
	for (size_t i = 0; i < binary->section_count && !id.size; i++)
		if (binary->sections[i].type == SHT_NOTE)
			id = build_id_in(binary, binary->sections[i].offset,
					 binary->sections[i].size);
	for (size_t i = 0; i < binary->segment_count && !id.size; i++)
		if (binary->segments[i].type == PT_NOTE)
			id = build_id_in(binary, binary->segments[i].offset,
					 binary->segments[i].file_size);
	return id;
}

/* libelf reads the tables of headers in place, so they must be there before it looks. */
static struct error *fetch_headers(struct binary_file *file)
{
	AUTO_ELF_IMAGE struct elf_image image = {};
	struct bytes start = binary_file_range(&file->binary, 0, HEADERS_GUESS);
	if (!start.size)
		return error_failed("Cannot be read.");
	TRY(elf_image_open(start, &file->arena, &image));
	const GElf_Ehdr *header = &image.header;
	binary_file_range(&file->binary, header->e_phoff,
			  (uint64_t)header->e_phnum * header->e_phentsize);
	uint64_t count = header->e_shnum;
	/* A count that is too large for the header is the size of the first section. */
	if (!count && header->e_shoff) {
		size_t word = image.arch->word_size;
		struct cursor first = cursor_over(
			binary_file_range(&file->binary, header->e_shoff, header->e_shentsize));
		cursor_seek(&first, word == 8 ? offsetof(Elf64_Shdr, sh_size)
					      : offsetof(Elf32_Shdr, sh_size));
		count = cursor_uint(&first, word);
	}
	binary_file_range(&file->binary, header->e_shoff,
			  MIN(count, SECTIONS_MAX) * header->e_shentsize);
	return nullptr;
}

static struct error *parse(struct binary_file *file)
{
	struct binary *binary = &file->binary;
	AUTO_ELF_IMAGE struct elf_image image = {};
	if (file->image)
		TRY(fetch_headers(file));
	TRY(elf_image_open(file->contents, &file->arena, &image));
	if (image.header.e_type == ET_CORE)
		return error_failed("Is a core file, not a program.");
	size_t count;
	bool has_sections =
		image.header.e_shnum || (!elf_getshdrnum(image.elf, &count) && count > 1);
	/* A core whose type is damaged still starts with its notes, as no program does. */
	if (image.header.e_type == ET_NONE || image.header.e_type > ET_DYN ||
	    (!has_sections && (!image.segment_count || image.segments->type == PT_NOTE)))
		return error_failed("Not a program, library or debug file.");
	if (image.segment_count > LOADABLE_SEGMENTS_MAX)
		return error_failed("Has too many segments for a program.");
	binary->arch = image.arch;
	binary->position_independent = image.header.e_type == ET_DYN;
	binary->elf_flags = image.header.e_flags;
	binary->entry = image.header.e_entry;
	binary->segments = image.segments;
	binary->segment_count = image.segment_count;
	read_sections(file, image.elf);
	binary->build_id = find_build_id(binary);
	return nullptr;
}

static struct error *adopt(const char *path, struct binary_file initial,
			   const struct reporter *reporter, struct binary **binary)
{
	struct binary_file *file = NEW(struct binary_file);
	*file = initial;
	file->binary.path = arena_string(&file->arena, path);
	file->binary.reporter = reporter;
	file->binary.size = file->contents.size;
	file->binary.remote = file->image;
	file->binary.has_file = !file->image && !file->on_heap;
	struct error *error = error_wrap(parse(file), "%s", path);
	if (error)
		binary_destroy(&file->binary);
	*binary = error ? nullptr : &file->binary;
	return error;
}

struct error *binary_open(const char *path, const struct reporter *reporter, struct binary **binary)
{
	struct bytes contents;
	*binary = nullptr;
	/* Taken first: should the file change meanwhile, no later one can have this stamp. */
	struct file_stamp stamp = file_stamp_of(path);
	TRY(file_map(path, &contents));
	TRY(adopt(path, (struct binary_file){.contents = contents}, reporter, binary));
	(*binary)->stamp = stamp;
	return nullptr;
}

struct error *binary_open_buffer(const char *name, struct bytes contents,
				 const struct reporter *reporter, struct binary **binary)
{
	return adopt(name, (struct binary_file){.contents = contents, .on_heap = true}, reporter,
		     binary);
}

struct error *binary_open_image(const char *name, struct image *image,
				const struct reporter *reporter, struct binary **binary)
{
	return adopt(name, (struct binary_file){.contents = image_bytes(image), .image = image},
		     reporter, binary);
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	struct binary_file *file = file_of(binary);
	/* Later slots are built on earlier ones. */
	for (size_t i = SLOT_COUNT; i--;)
		if (binary->slots[i].data && binary->slots[i].destroy)
			binary->slots[i].destroy(binary->slots[i].data);
	if (file->image)
		image_destroy(file->image);
	else if (file->on_heap)
		free((void *)file->contents.data);
	else
		file_unmap(file->contents);
	arena_free(&file->arena);
	free(file);
}

const struct section *binary_section(const struct binary *binary, const char *name)
{
	for (size_t i = 1; i < binary->section_count; i++)
		if (!strcmp(binary->sections[i].name, name))
			return &binary->sections[i];
	return nullptr;
}

const struct section *binary_section_at(const struct binary *binary, uint64_t address)
{
	for (size_t i = 1; i < binary->section_count; i++) {
		const struct section *section = &binary->sections[i];
		bool takes_no_room = section->type == SHT_NOBITS && (section->flags & SHF_TLS);
		if ((section->flags & SHF_ALLOC) && !takes_no_room && address >= section->address &&
		    address - section->address < section->size)
			return section;
	}
	return nullptr;
}

const struct segment *binary_segment(const struct binary *binary, uint32_t type)
{
	return segment_of_type(binary->segments, binary->segment_count, type);
}

const struct segment *binary_load_segment_at(const struct binary *binary, uint64_t address)
{
	return segment_loaded_at(binary->segments, binary->segment_count, address);
}

struct bytes binary_section_bytes(struct binary *binary, const struct section *section)
{
	if (!section || section->type == SHT_NOBITS || section->offset > binary->size ||
	    section->size > binary->size - section->offset)
		return (struct bytes){};
	return binary_file_range(binary, section->offset, section->size);
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset,
		      uint64_t *left)
{
	const struct segment *segment = binary_load_segment_at(binary, address);
	if (!segment || address - segment->address >= segment->file_size)
		return false;
	*offset = segment->offset + (address - segment->address);
	if (*offset >= binary->size)
		return false;
	*left = MIN(segment->file_size - (address - segment->address), binary->size - *offset);
	return true;
}

struct bytes binary_bytes_at(struct binary *binary, uint64_t address, uint64_t size)
{
	uint64_t offset, left;
	if (!binary_offset_of(binary, address, &offset, &left))
		return (struct bytes){};
	return binary_file_range(binary, offset, MIN(size, left));
}

bool binary_dynamic(struct binary *binary, int64_t tag, uint64_t *value)
{
	const struct segment *dynamic = binary_segment(binary, PT_DYNAMIC);
	if (!dynamic)
		return false;
	struct cursor cursor =
		cursor_over(binary_file_range(binary, dynamic->offset, dynamic->file_size));
	for (uint64_t found; (found = cursor_uint(&cursor, binary->arch->word_size)) != DT_NULL;) {
		uint64_t content = cursor_uint(&cursor, binary->arch->word_size);
		if (found == (uint64_t)tag && !cursor.failed) {
			*value = content;
			return true;
		}
	}
	return false;
}

bool binary_dynamic_address(struct binary *binary, int64_t tag, uint64_t *address)
{
	if (!binary_dynamic(binary, tag, address))
		return false;
	/* glibc relocates some entries in place, and musl none. */
	if (binary->from_memory && !binary_load_segment_at(binary, *address))
		*address -= binary->image_bias;
	return true;
}
