#include "frames/unwind/unwinder.h"

#include "disasm/position.h"
#include "frames/unwind/analysis.h"
#include "frames/unwind/tables.h"
#include "symbols/symtab.h"

static const uint8_t default_methods[] = {METHOD_CFI,  METHOD_EXIDX,         METHOD_BREAKPAD,
					  METHOD_CODE, METHOD_FRAME_POINTER, METHOD_SCAN};

const char *method_name(enum method method)
{
	static const char *const names[] = {"registers", "cfi",           "exidx",
					    "code",      "signal",        "exception",
					    "breakpad",  "frame-pointer", "scan"};
	return names[method];
}

const char *position_name(enum position position)
{
	static const char *const names[] = {"unknown", "prologue", "body", "epilogue"};
	return names[position];
}

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[] = {"outermost", "limit",   "no-memory",
					    "no-file",   "corrupt", "unknown"};
	return names[end];
}

static void use_methods(struct unwinder *unwinder, const uint8_t *methods, int count)
{
	memcpy(unwinder->methods, methods, count);
	unwinder->method_count = count;
}

struct unwinder *unwinder_create(struct space *space)
{
	struct unwinder *unwinder = NEW(struct unwinder);
	unwinder->space = space;
	unwinder->decoder = unwinder->code.decoder = decoder_create();
	unwinder->code.source = unwinder_code_source(unwinder);
	use_methods(unwinder, default_methods, COUNT_OF(default_methods));
	return unwinder;
}

static void forget(struct unwinder *unwinder)
{
	code_forget(&unwinder->code);
	for (size_t kind = 0; kind < COUNT_OF(unwinder->spots); kind++)
		map_free(&unwinder->spots[kind]);
	map_free(&unwinder->pads);
	map_free(&unwinder->leads);
	arena_free(&unwinder->rows);
	unwinder->read_volatile_code = false;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	forget(unwinder);
	decoder_destroy(unwinder->decoder);
	free(unwinder);
}

void unwinder_refresh(struct unwinder *unwinder)
{
	if (unwinder->generation == unwinder->space->generation &&
	    unwinder->code.arch == unwinder->space->arch)
		return;
	forget(unwinder);
	unwinder->generation = unwinder->space->generation;
	unwinder->code.arch = unwinder->space->arch;
}

void unwinder_invalidate(struct unwinder *unwinder)
{
	if (unwinder->read_volatile_code)
		forget(unwinder);
}

struct error *unwinder_set_methods(struct unwinder *unwinder, const char *list)
{
	static const char separators[] = ", \t";
	uint8_t methods[METHOD_COUNT];
	int count = 0;
	if (!strcmp(list, "default")) {
		use_methods(unwinder, default_methods, COUNT_OF(default_methods));
		return nullptr;
	}
	for (size_t length; *(list += strspn(list, separators)); list += length) {
		length = strcspn(list, separators);
		int method = METHOD_REGISTERS + 1;
		while (method < METHOD_COUNT && (strlen(method_name(method)) != length ||
						 strncmp(list, method_name(method), length) != 0))
			method++;
		if (method == METHOD_COUNT)
			return error_create(ERROR_USAGE,
					    "Unknown unwind method \"%.*s\"; choose from cfi, "
					    "exidx, breakpad, code, frame-pointer and scan.",
					    (int)length, list);
		if (!memchr(methods, method, count))
			methods[count++] = method;
	}
	if (!count)
		return error_create(ERROR_USAGE,
				    "Name at least one unwind method, or \"default\".");
	use_methods(unwinder, methods, count);
	return nullptr;
}

void unwinder_format_methods(const struct unwinder *unwinder, struct text *text)
{
	for (int i = 0; i < unwinder->method_count; i++)
		text_printf(text, "%s%s", i ? "," : "", method_name(unwinder->methods[i]));
}

bool unwinder_uses(const struct unwinder *unwinder, enum method method)
{
	return memchr(unwinder->methods, method, unwinder->method_count);
}

struct decoder *unwinder_decoder(struct unwinder *unwinder)
{
	return unwinder->decoder;
}

const struct row *unwinder_keep_row(struct unwinder *unwinder, const struct row *row)
{
	return arena_copy(&unwinder->rows, row, sizeof(*row));
}

bool unwinder_read(void *unwinder, uint64_t address, size_t size, uint64_t *value)
{
	return space_read_uint(((struct unwinder *)unwinder)->space, address, size, value);
}

const struct section *module_section_at(struct module *module, uint64_t address)
{
	struct binary *binary = module ? module_binary(module) : nullptr;
	return binary ? binary_section_at(binary, address - module->bias) : nullptr;
}

static bool function_symbol(struct module *module, uint64_t address, struct symbol *symbol)
{
	struct binary *binary = module ? module_binary(module) : nullptr;
	return binary && symtab_at(binary, address - module->bias, symbol) &&
	       symbol->kind <= SYMBOL_PLT_STUB;
}

bool unwinder_known_function(struct unwinder *unwinder, uint64_t address, struct span *bounds,
			     bool *is_entry)
{
	struct module *module = space_module_at(unwinder->space, address);
	struct symbol symbol;
	struct row row;
	*is_entry = false;
	if (function_symbol(module, address, &symbol)) {
		*bounds = (struct span){symbol.address + module->bias,
					symbol.address + module->bias + symbol.size};
		*is_entry = symbol.kind != SYMBOL_PLT_STUB && !strstr(symbol.name, ".cold");
		return true;
	}
	if (!module || !module_binary(module) ||
	    cfi_row(module_binary(module), module->bias, address - module->bias, &row))
		return false;
	*bounds = row.function;
	return true;
}

/* ARM code is mostly unconditional, which puts 0xE at the top of each word; Thumb code is not. */
static enum isa isa_by_appearance(struct unwinder *unwinder, uint64_t address)
{
	enum {
		SAMPLES = 8
	};
	int unconditional = 0;
	for (int i = 0; i < SAMPLES && address % 4 == 0; i++) {
		struct bytes word = unwinder->code.source.fetch(unwinder, address + 4 * i, 4);
		unconditional += word.size == 4 && word.data[3] >> 4 == 0xe;
	}
	return unconditional > SAMPLES / 2 ? ISA_ARM : ISA_THUMB;
}

enum isa unwinder_isa_at(struct unwinder *unwinder, uint64_t address)
{
	struct space *space = unwinder->space;
	struct symbol symbol;
	if (space->arch->id != ARCH_ARM || address & 1)
		return arch_isa_of_pointer(space->arch, address);
	if (space->target && space->target->cortex_m)
		return ISA_THUMB;
	struct module *module = space_module_at(space, address);
	if (function_symbol(module, address, &symbol) && symbol.kind != SYMBOL_PLT_STUB)
		return symbol.thumb ? ISA_THUMB : ISA_ARM;
	if (module && module_binary(module) &&
	    (module_binary(module)->entry | 1) + module->bias == (address | 1))
		return arch_isa_of_pointer(space->arch, module_binary(module)->entry);
	return isa_by_appearance(unwinder, address);
}

enum position unwinder_position(struct unwinder *unwinder, uint64_t address, enum isa isa)
{
	struct code_point at = {address, isa, 0};
	struct span bounds;
	bool is_entry;
	unwinder_refresh(unwinder);
	if (!code_instruction(&unwinder->code, at))
		return POSITION_UNKNOWN;
	if (is_in_epilogue(&unwinder->code, at))
		return POSITION_EPILOGUE;
	bool known = unwinder_known_function(unwinder, address, &bounds, &is_entry);
	return is_in_prologue(&unwinder->code, at, known ? bounds.start : 0) ? POSITION_PROLOGUE
									     : POSITION_BODY;
}

bool unwinder_function(struct unwinder *unwinder, uint64_t address, enum isa isa,
		       struct span *bounds)
{
	bool is_entry;
	unwinder_refresh(unwinder);
	return unwinder_known_function(unwinder, address, bounds, &is_entry) ||
	       analysis_function(unwinder, (struct code_point){address, isa, 0}, bounds);
}
