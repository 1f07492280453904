/* Finding thread-local storage by reading the target alone, so that it works for any core. */
#include "frames/eval/lookup.h"

#include <elf.h>

enum {
	LIST_LENGTH_MAX = 1 << 20,
};

/* glibc describes its structures for debuggers: a field as its bits, count and offset. */
static bool glibc_number(struct space *space, const char *name, unsigned index, uint64_t *number)
{
	AUTO_FREE char *full = alloc_printf("_thread_db_%s", name);
	struct symbol symbol;
	struct module *module = lookup_symbol(space, nullptr, full, &symbol);
	return module &&
	       space_read_uint(space, module->bias + symbol.address + index * 4, 4, number);
}

static bool glibc_offset(struct space *space, const char *field, uint64_t *offset)
{
	return glibc_number(space, field, 2, offset);
}

static bool read_word(struct space *space, uint64_t address, uint64_t *word)
{
	return space_read_uint(space, address, space->arch->word_size, word);
}

static bool symbol_address(struct space *space, const char *name, uint64_t *address)
{
	struct symbol symbol;
	struct module *module = lookup_symbol(space, nullptr, name, &symbol);
	*address = module ? module->bias + symbol.address : 0;
	return module;
}

/* The address of one of the dynamic linker's variables, which a static program keeps by itself. */
static bool linker_variable(struct space *space, const char *name, uint64_t *address)
{
	AUTO_FREE char *field = alloc_printf("rtld_global_%s", name);
	uint64_t offset;
	if (!symbol_address(space, "_rtld_global", address) || !glibc_offset(space, field, &offset))
		return symbol_address(space, name, address);
	*address += offset;
	return true;
}

/* The thread's `struct pthread`. */
static bool find_descriptor(struct space *space, int64_t tid, uint64_t *descriptor)
{
	static const char *const lists[] = {"_dl_stack_user", "_dl_stack_used"};
	uint64_t link_offset, tid_offset, head, own;
	if (!glibc_offset(space, "pthread_list", &link_offset) ||
	    !glibc_offset(space, "pthread_tid", &tid_offset))
		return false;
	for (size_t i = 0; i < COUNT_OF(lists) && linker_variable(space, lists[i], &head); i++) {
		uint64_t link = head;
		for (int n = 0;
		     n < LIST_LENGTH_MAX && read_word(space, link, &link) && link != head; n++) {
			*descriptor = link - link_offset;
			if (space_read_uint(space, *descriptor + tid_offset, 4, &own) &&
			    (int64_t)own == tid)
				return true;
		}
	}
	return false;
}

/* Many cores and stubs leave the register out, above all on ARM. */
static bool thread_pointer(struct space *space, struct thread *thread, uint64_t *pointer)
{
	uint8_t bytes[REGISTER_BYTES_MAX] = {};
	if (target_read_register(space->target, thread, space->arch->thread_pointer, bytes)) {
		*pointer = load_le(bytes, space->arch->word_size);
		return *pointer;
	}
	uint64_t size = 0;
	if (!find_descriptor(space, thread->tid, pointer) ||
	    (space->arch->id != ARCH_X86_64 && !glibc_number(space, "sizeof_pthread", 0, &size)))
		return false;
	*pointer += size;
	return true;
}

static bool read_field(struct space *space, uint64_t object, const char *field, uint64_t *value)
{
	uint64_t offset;
	return glibc_offset(space, field, &offset) && read_word(space, object + offset, value);
}

/* The generation of the thread's vector from which on its entry `number` is for the present module.
 */
static bool slot_generation(struct space *space, uint64_t number, uint64_t *generation)
{
	uint64_t list, length, offset, size;
	if (!linker_variable(space, "_dl_tls_dtv_slotinfo_list", &list) ||
	    !read_word(space, list, &list) ||
	    !glibc_offset(space, "dtv_slotinfo_list_slotinfo", &offset) ||
	    !glibc_number(space, "sizeof_dtv_slotinfo", 0, &size))
		return false;
	for (int i = 0; i < LIST_LENGTH_MAX &&
			read_field(space, list, "dtv_slotinfo_list_len", &length) && length;
	     i++) {
		if (number < length)
			return read_field(space, list + offset + number * size, "dtv_slotinfo_gen",
					  generation);
		number -= length;
		if (!read_field(space, list, "dtv_slotinfo_list_next", &list))
			break;
	}
	return false;
}

/* `block` is 0 if the thread has not needed it yet. */
static bool library_block(struct space *space, struct module *module, uint64_t pointer,
			  uint64_t *block)
{
	uint64_t word = space->arch->word_size, none = arch_word_mask(space->arch);
	uint64_t entry = module_link_map(module), offset, number, vector, length;
	bool x86 = space->arch->id == ARCH_X86_64;
	if (!entry || !read_field(space, entry, "link_map_l_tls_offset", &offset) ||
	    !read_field(space, entry, "link_map_l_tls_modid", &number))
		return false;
	if (offset && offset < none - 1) {
		*block = x86 ? pointer - offset : pointer + offset;
		return true;
	}
	/* The dynamic thread vector has two words an entry, and its length in the one before it. */
	if (!read_word(space, pointer + (x86 ? word : 0), &vector) ||
	    !read_word(space, vector - 2 * word, &length))
		return false;
	/* Until the thread catches up, the entry is that of an unloaded module with this number. */
	uint64_t needed, reached;
	*block = 0;
	if (slot_generation(space, number, &needed) && read_word(space, vector, &reached) &&
	    reached < needed)
		return true;
	if (number && number <= length && !read_word(space, vector + number * 2 * word, block))
		return false;
	*block = *block == none ? 0 : *block;
	return true;
}

/* The ABI puts the program's own block next to the thread pointer, under any C library. */
static bool program_block(struct space *space, struct module *module, uint64_t pointer,
			  uint64_t *block)
{
	struct binary *binary = module == space->program ? module_binary(module) : nullptr;
	const struct segment *tls = binary ? binary_segment(binary, PT_TLS) : nullptr;
	if (!tls)
		return false;
	uint64_t mask = MAX(tls->alignment, 1) - 1, header = 2 * (uint64_t)space->arch->word_size;
	if (space->arch->id == ARCH_X86_64)
		*block = pointer - tls->memory_size - (-(tls->address + tls->memory_size) & mask);
	else
		*block = pointer + header + ((tls->address - header) & mask);
	return true;
}

struct error *locate_thread_local(struct scope *scope, struct module *module, uint64_t offset,
				  uint64_t *address)
{
	struct space *space = scope->evaluator->space;
	uint64_t pointer, block;
	if (!scope->thread || !module)
		return error_failed("Cannot find thread-local storage without a thread.");
	if (!thread_pointer(space, scope->thread, &pointer))
		return error_failed(
			"Cannot find thread-local storage: the thread pointer is unknown.");
	if (!library_block(space, module, pointer, &block) &&
	    !program_block(space, module, pointer, &block))
		return error_failed("Cannot find the thread-local storage of %s: that takes the "
				    "structures of glibc 2.34 or later.",
				    module->path);
	if (!block)
		return error_failed(
			"The thread has not yet allocated the thread-local storage of %s.",
			module->path);
	*address = block + offset;
	return nullptr;
}
