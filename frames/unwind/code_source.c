/* Lets the flow analysis read an address space. */
#include "frames/unwind/tables.h"
#include "frames/unwind/unwinder.h"
#include "symbols/symtab.h"

#include <elf.h>

/* The bytes of a verified file at `address`, if their segment has `needed` and lacks `barred`. */
static bool file_bytes(struct space *space, uint64_t address, size_t size, uint32_t needed,
		       uint32_t barred, struct bytes *bytes)
{
	struct module *module = space_module_at(space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	const struct segment *segment =
		binary ? binary_load_segment_at(binary, address - module->bias) : nullptr;
	*bytes = (struct bytes){};
	if (segment && (segment->flags & (needed | barred)) == needed)
		*bytes = binary_bytes_at(binary, address - module->bias, size);
	return segment && (bytes->size || (segment->flags & needed) != needed);
}

static struct bytes fetch(void *context, uint64_t address, size_t size)
{
	struct unwinder *unwinder = context;
	struct bytes bytes;
	if (file_bytes(unwinder->space, address, size, PF_X, 0, &bytes))
		return bytes;
	if (!space_is_code(unwinder->space, address))
		return bytes;
	unwinder->read_volatile_code = true;
	size = space_read(unwinder->space, address, unwinder->fetched,
			  MIN(size, sizeof(unwinder->fetched)));
	return (struct bytes){unwinder->fetched, size};
}

static bool read_value(void *context, uint64_t address, size_t size, bool constant, uint64_t *value)
{
	struct unwinder *unwinder = context;
	struct space *space = unwinder->space;
	struct bytes bytes;
	if (file_bytes(space, address, size, 0, PF_W, &bytes) && bytes.size == size) {
		*value = load_le(bytes.data, size);
		return true;
	}
	/* A guessed address must never reach a device's registers. */
	if (space->target && space->target->bare_metal && !space_module_at(space, address))
		return false;
	return (!constant || space_is_code(space, address)) &&
	       space_read_uint(space, address, size, value);
}

/* Functions that the C and C++ libraries declare never to return. */
static bool is_noreturn_name(const char *name)
{
	static const char *const names[] = {
		"_Exit",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		"__assert",
		"__assert_fail",
		"__assert_perror_fail",
		"__chk_fail",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_unexpected",
		"__cxa_end_cleanup",
		"__cxa_pure_virtual",
		"__cxa_rethrow",
		"__cxa_throw",
		"__cxa_throw_bad_array_new_length",
		"__libc_start_main",
		"__longjmp_chk",
		"__stack_chk_fail",
		"_exit",
		"_longjmp",
		"abort",
		"err",
		"errx",
		"exit",
		"longjmp",
		"pthread_exit",
		"quick_exit",
		"siglongjmp",
		"thrd_exit",
		"verr",
		"verrx",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return !strncmp(name, "_ZSt", 4) &&
	       (strstr(name, "__throw_") || strstr(name, "__glibcxx_assert_fail"));
}

static const struct relocation *relocation_at(struct binary *binary, uint64_t address)
{
	size_t count;
	const struct relocation *relocations = binary_relocations(binary, &count);
	size_t below = count_up_to(relocations, count, sizeof(*relocations), address);
	return below && relocations[below - 1].address == address ? &relocations[below - 1]
								  : nullptr;
}

/* A pointer variable, unlike these, may have changed since a call went through it. */
static bool is_import_slot(struct binary *binary, uint64_t address)
{
	const struct section *section = binary_section_at(binary, address);
	const struct segment *fixed = binary_segment(binary, PT_GNU_RELRO);
	if (fixed && address - fixed->address < fixed->memory_size)
		return true;
	if (section)
		return strstr(section->name, "got");
	const struct relocation *relocation = relocation_at(binary, address);
	return relocation && relocation->symbol;
}

static enum import import(void *context, uint64_t slot, uint64_t *pointer)
{
	struct space *space = ((struct unwinder *)context)->space;
	struct module *module = space_module_at(space, slot);
	struct binary *binary = module ? module_binary(module) : nullptr;
	bool holds_code = space->target &&
			  read_value(context, slot, space->arch->word_size, false, pointer) &&
			  space_is_code(space, *pointer);
	struct module *home = holds_code ? space_module_at(space, *pointer) : nullptr;
	if (!binary || !is_import_slot(binary, slot - module->bias))
		return IMPORT_UNKNOWN;
	if (home && home != module && module_binary(home))
		return IMPORT_FOUND;

	/* Until it is bound, a slot points back into its own module's PLT. */
	const struct relocation *relocation = relocation_at(binary, slot - module->bias);
	struct symbol symbol;
	if (!relocation || !relocation->symbol)
		return holds_code ? IMPORT_FOUND : IMPORT_UNKNOWN;
	if (is_noreturn_name(relocation->symbol))
		return IMPORT_NORETURN;
	if (home && home != module)
		return IMPORT_FOUND;
	if (!relocation->target ||
	    !symtab_at(binary, arch_code_address(space->arch, relocation->target), &symbol) ||
	    symbol.kind != SYMBOL_FUNCTION)
		return IMPORT_UNKNOWN;
	*pointer = relocation->target + module->bias;
	return IMPORT_FOUND;
}

static bool is_resolver_slot(void *context, uint64_t slot)
{
	struct space *space = ((struct unwinder *)context)->space;
	struct module *module = space_module_at(space, slot);
	uint64_t table;
	return module && module_binary(module) &&
	       binary_dynamic(module_binary(module), DT_PLTGOT, &table) &&
	       slot - module->bias == table + 2 * space->arch->word_size;
}

struct pad_search {
	uint64_t call, pad;
};

static void note_pad(void *context, struct span calls, uint64_t pad)
{
	struct pad_search *search = context;
	if (search->call >= calls.start && search->call < calls.end)
		search->pad = pad;
}

static uint64_t landing_pad(void *context, uint64_t address)
{
	struct unwinder *unwinder = context;
	uint64_t *pad = map_find(&unwinder->pads, address);
	if (pad)
		return *pad;
	pad = map_add(&unwinder->pads, address, sizeof(*pad));
	struct module *module = space_module_at(unwinder->space, address);
	if (module && module_binary(module)) {
		struct pad_search search = {address + 1 - module->bias, 0};
		each_landing_pad(module_binary(module), search.call, note_pad, &search);
		*pad = search.pad
			       ? arch_code_address(unwinder->space->arch, search.pad) + module->bias
			       : 0;
	}
	return *pad;
}

struct code_source unwinder_code_source(struct unwinder *unwinder)
{
	return (struct code_source){fetch,       read_value, import, is_resolver_slot,
				    landing_pad, unwinder};
}
