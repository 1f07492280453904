/* Finding a target's modules: from its mappings if they name files, else from the loader's list. */
#include "symbols/module.h"

enum {
	PAGE_MASK = 4095,
};

struct discovery {
	struct space_state *space;
	struct target *target;
	const struct layout *layout;
	struct modules *found;
	struct module_state *program;
};

static void add(struct discovery *discovery, struct module_state *module)
{
	VEC_PUSH(&discovery->found->list, module);
}

static bool holds(const struct module_state *module, uint64_t address)
{
	return address >= module->module.start && address < module->module.end;
}

static struct module_state *found_at(const struct discovery *discovery, uint64_t address)
{
	VEC_EACH(module, &discovery->found->list)
		if (holds(*module, address))
			return *module;
	return nullptr;
}

static struct module_state *found_at_auxv(const struct discovery *discovery, uint64_t key)
{
	uint64_t address;
	return target_auxv(discovery->target, key, &address) && address
		       ? found_at(discovery, address)
		       : nullptr;
}

static void set_program(struct discovery *discovery, struct module_state *module)
{
	discovery->program = module;
	module->module.is_program = true;
}

static bool names_file(const struct mapping *mapping)
{
	return mapping->path && mapping->path[0] == '/';
}

/* With no header and no file to go by: only programs are linked at these addresses. */
static void guess_bias(struct module_state *module)
{
	uint64_t start = module->module.start;
	bool fixed = start == 0x8000 || start == 0x10000 || start == 0x200000 ||
		     (start == 0x400000 && module->space->space.arch != &arch_arm);
	if (!module->has_bias)
		module->module.bias = fixed ? 0 : start;
}

/* Tells a loaded module from an ELF file that the program has mapped as data. */
static bool has_code_mapped(struct discovery *discovery, const struct module_state *module)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const struct segment *segment = &module->segments[i];
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		uint64_t address = module->module.bias + segment->address;
		const struct mapping *mapping = target_mapping_at(discovery->target, address);
		/* gcore gives no permissions for what it leaves out. */
		if (!mapping || (mapping->flags && !(mapping->flags & MAPPING_EXECUTE)))
			return false;
		return !mapping->path ||
		       mapping->offset + (address - mapping->start) == segment->offset;
	}
	return true;
}

/* Takes the run of mappings of one file for a module, if there is code among them. */
static bool span_mappings(struct discovery *discovery, struct module_state *module,
			  const struct mapping *first)
{
	const struct mapping *end =
		discovery->layout->mappings.items + discovery->layout->mappings.count;
	bool has_code = false;
	module->module.start = first->start;
	for (const struct mapping *next = first; next < end && next < first + 64; next++) {
		if (!next->path)
			continue;
		if (strcmp(next->path, first->path) != 0)
			break;
		has_code |= next->flags & MAPPING_EXECUTE;
		module->module.end = next->end;
	}
	return has_code;
}

static bool is_elf_at(struct target *target, uint64_t address, bool *readable)
{
	uint8_t start[EI_NIDENT + 2];
	size_t size = target_read(target, address, start, sizeof(start));
	*readable = size;
	return elf_type_of((struct bytes){start, size}) != ET_NONE;
}

static void add_mapped_modules(struct discovery *discovery)
{
	uint64_t covered = 0;
	for (size_t i = 0; i < discovery->layout->mappings.count; i++) {
		const struct mapping *mapping = &discovery->layout->mappings.items[i];
		bool readable = false;
		if (!names_file(mapping) || mapping->offset || mapping->start < covered)
			continue;
		/* Reading a device's memory can change its state. */
		if ((mapping->flags & MAPPING_DEVICE) ||
		    (!strncmp(mapping->path, "/dev/", 5) && !(mapping->flags & MAPPING_EXECUTE) &&
		     strncmp(mapping->path, "/dev/shm/", 9) != 0))
			continue;
		if (!is_elf_at(discovery->target, mapping->start, &readable) && readable)
			continue;
		struct module_state *module = module_create(discovery->space, mapping->path);
		if (module_read_image(module, mapping->start)
			    ? has_code_mapped(discovery, module)
			    : span_mappings(discovery, module, mapping)) {
			add(discovery, module);
			covered = module->module.end;
		} else {
			module_destroy(module);
		}
	}
}

/* Under "ld.so PROGRAM", the kernel takes the loader for the program. */
static struct module_state *found_by_named_program(struct discovery *discovery)
{
	struct binary *named;
	const char *path = discovery->space->program_path;
	if (!path || !succeeded(store_open(discovery->space->store, path, &named)) ||
	    !named->build_id.size)
		return nullptr;
	VEC_EACH(module, &discovery->found->list)
		if (same_bytes((*module)->build_id, named->build_id))
			return *module;
	return nullptr;
}

static void choose_program(struct discovery *discovery)
{
	const char *path = discovery->layout->program;
	struct module_state *program = found_by_named_program(discovery);
	if (!program)
		program = found_at_auxv(discovery, AT_ENTRY);
	VEC_EACH(module, &discovery->found->list)
		if (!program && path && !strcmp((*module)->module.path, path))
			program = *module;
	if (program)
		set_program(discovery, program);
}

static const char *program_path(struct discovery *discovery, struct arena *arena)
{
	const char *path = discovery->layout->program;
	const char *command = discovery->target->command_line;
	uint64_t name;
	if (!path && discovery->space->program_path && discovery->target->kind == TARGET_REMOTE)
		return discovery->space->program_path;
	if (!path && target_auxv(discovery->target, AT_EXECFN, &name))
		path = space_read_string(&discovery->space->space, arena, name, PATH_LENGTH_MAX);
	if (!path)
		path = discovery->space->program_path;
	if (!path && command)
		path = arena_substring(arena, command, strcspn(command, " "));
	return path ? path : "";
}

/* Where the program's ELF header is, if its program headers follow it as they normally do. */
static uint64_t program_header(struct target *target)
{
	uint64_t table,
		size = target->arch->word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	return target_auxv(target, AT_PHDR, &table) && (table & PAGE_MASK) == size ? table - size
										   : 0;
}

/* Without its headers or its file, a module is known only by the mapping that holds its code. */
static bool span_mapping_at(struct discovery *discovery, struct module_state *module,
			    uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(discovery->target, address);
	if (mapping) {
		module->module.start = mapping->start;
		module->module.end = MAX(mapping->end, module->dynamic);
	} else if (module->dynamic > address) {
		module->module.start = address;
		module->module.end = module->dynamic;
	}
	return module->module.end;
}

/* Keeps a module whose ELF header should be at `header`, if its extent can be learnt. */
static bool place(struct discovery *discovery, struct module_state *module, uint64_t header)
{
	if ((header && module_read_image(module, header)) || module->module.end ||
	    (module_local_binary(module) && module->module.end) ||
	    (header && span_mapping_at(discovery, module, header))) {
		add(discovery, module);
		return true;
	}
	if (module->module.is_program && discovery->space->program_path)
		module_binary(&module->module); /* for its warning */
	module_destroy(module);
	return false;
}

static void add_program(struct discovery *discovery)
{
	AUTO_ARENA struct arena arena = {};
	struct module_state *module =
		module_create(discovery->space, program_path(discovery, &arena));
	module->module.is_program = true;
	if (place(discovery, module, program_header(discovery->target)))
		set_program(discovery, module);
}

static void add_vdso(struct discovery *discovery)
{
	uint64_t header;
	if (!target_auxv(discovery->target, AT_SYSINFO_EHDR, &header) || !header)
		return;
	struct module_state *module = found_at(discovery, header);
	if (module) {
		module->module.is_vdso = true;
		return;
	}
	module = module_create(discovery->space, "linux-vdso.so.1");
	module->module.is_vdso = true;
	place(discovery, module, header);
}

static const char *interpreter_of(struct module_state *program, struct arena *arena)
{
	const struct segment *name = program ? module_segment(program, PT_INTERP) : nullptr;
	if (!name)
		return nullptr;
	if (program->segments)
		return space_read_string(&program->space->space, arena,
					 program->module.bias + name->address, PATH_LENGTH_MAX);
	return binary_string(program->binary, name->offset, name->offset + name->file_size);
}

/* Until it has run, the loader is in no list. */
static void add_loader(struct discovery *discovery)
{
	AUTO_ARENA struct arena arena = {};
	uint64_t base;
	if (!target_auxv(discovery->target, AT_BASE, &base) || !base || found_at(discovery, base))
		return;
	const char *path = interpreter_of(discovery->program, &arena);
	if (path)
		place(discovery, module_create(discovery->space, path), base);
}

static void add_library(struct discovery *discovery, const struct library *library)
{
	uint64_t inside = library->dynamic ? library->dynamic : library->start;
	struct module_state *module = inside ? found_at(discovery, inside) : nullptr;
	if (module) {
		module->module.link_map = library->link_map;
		return;
	}
	struct library named = *library;
	uint64_t loader;
	/* The loader's name lies in the program's constant data, which a core may lack. */
	AUTO_ARENA struct arena arena = {};
	if (!*named.path && target_auxv(discovery->target, AT_BASE, &loader) &&
	    loader == named.bias)
		named.path = interpreter_of(discovery->program, &arena);
	if (named.path && *named.path)
		place(discovery, module_of_library(discovery->space, &named),
		      named.end ? named.start : named.bias);
}

static void prefetch_headers(struct discovery *discovery, const struct layout *list)
{
	AUTO_VEC VEC(struct span) spans = {};
	uint64_t header = program_header(discovery->target);
	if (header)
		VEC_PUSH(&spans, (struct span){header, header + IMAGE_HEADERS_SIZE});
	static const uint64_t keys[] = {AT_SYSINFO_EHDR, AT_BASE};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (target_auxv(discovery->target, keys[i], &header) && header)
			VEC_PUSH(&spans, (struct span){header, header + IMAGE_HEADERS_SIZE});
	for (size_t i = 0; i < list->libraries.count; i++)
		if ((header = list->libraries.items[i].bias))
			VEC_PUSH(&spans, (struct span){header, header + IMAGE_HEADERS_SIZE});
	if (spans.count)
		target_prefetch(discovery->target, spans.items, spans.count);
}

static void add_listed_modules(struct discovery *discovery)
{
	const struct layout *list = discovery->layout;
	struct layout from_loader = {};
	/* A minidump lists the program and the vDSO like any other module. */
	bool lists_all = list->libraries.count && list->libraries.items[0].end;
	prefetch_headers(discovery, list);
	if (!lists_all) {
		add_program(discovery);
		add_vdso(discovery);
	}
	if (!list->lists_libraries && discovery->program) {
		link_map_read(discovery->program, &from_loader);
		list = &from_loader;
		prefetch_headers(discovery, list);
	}
	for (size_t i = 0; i < list->libraries.count; i++)
		add_library(discovery, &list->libraries.items[i]);
	if (lists_all) {
		choose_program(discovery);
		add_vdso(discovery);
	}
	add_loader(discovery);
	VEC_FREE(&from_loader.libraries);
	arena_free(&from_loader.arena);
}

void discover_modules(struct space_state *space, struct modules *found)
{
	struct discovery discovery = {
		.space = space, .target = space->space.target, .found = found};
	if (!discovery.target || discovery.target->bare_metal) {
		if (!space->program_path)
			return;
		struct module_state *program = module_create(space, space->program_path);
		program->module.is_program = program->has_bias = true;
		place(&discovery, program, 0);
		return;
	}
	discovery.layout = target_layout(discovery.target);
	if (!discovery.layout->lists_libraries)
		add_mapped_modules(&discovery);
	if (found->list.count) {
		choose_program(&discovery);
		add_vdso(&discovery);
	} else {
		add_listed_modules(&discovery);
	}
	struct module_state *loader = found_at_auxv(&discovery, AT_BASE);
	if (loader)
		loader->module.is_loader = true;
	VEC_EACH(module, &found->list)
		if (!(*module)->has_bias && !module_local_binary(*module))
			guess_bias(*module);
}
