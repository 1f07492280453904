#include "target/rsp/stub.h"
#include "target/rsp/xml.h"

#include <strings.h>

enum {
	DOCUMENTS_MAX = 64,
	INCLUDE_DEPTH_MAX = 8,
	REGISTERS_MAX = 1 << 14,
	REGISTER_BITS_MAX = 1 << 20,
	ARM_LEGACY_CPSR = 25,
	ARM_FPA_SIZE = 12,
};

#define NO_OFFSET SIZE_MAX

struct reading {
	struct stub *stub;
	struct description *description;
	struct error *error;
	const char *architecture;
	uint64_t next_number;
	int documents, depth;
	bool m_profile;
};

static void add_register(struct reading *reading, const char *name, size_t size, size_t offset)
{
	struct description *description = reading->description;
	if (description->registers.count < REGISTERS_MAX)
		VEC_PUSH(&description->registers,
			 (struct stub_register){reading->next_number++,
						arena_string(&description->arena, name), size,
						offset});
}

static struct error *read_document(struct reading *reading, const char *name);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by INCLUDE_DEPTH_MAX */
static void on_start(void *context, const struct xml_element *element)
{
	struct reading *reading = context;
	const char *name = xml_attribute(element, "name"), *link = xml_attribute(element, "href");
	if (!strcmp(element->name, "reg") && name) {
		uint64_t bits = MIN(xml_number(element, "bitsize", 0), REGISTER_BITS_MAX);
		uint64_t offset = xml_number(element, "offset", NO_OFFSET);
		reading->next_number = xml_number(element, "regnum", reading->next_number);
		add_register(reading, name, (size_t)(bits + 7) / 8,
			     offset < PACKET_BYTES_MAX ? (size_t)offset : NO_OFFSET);
	} else if (!strcmp(element->name, "feature") && name) {
		reading->m_profile |= !strcmp(name, "org.gnu.gdb.arm.m-profile");
	} else if (!strcmp(element->name, "xi:include") && link && !reading->error) {
		struct error *error = read_document(reading, link);
		reading->error = first_error(reading->error, error);
	}
}

static void on_end(void *context, const char *name, const char *content)
{
	struct reading *reading = context;
	content += strspn(content, " \t\r\n");
	if (!strcmp(name, "architecture"))
		reading->architecture = arena_substring(&reading->description->arena, content,
							strcspn(content, " \t\r\n"));
	else if (!strcmp(name, "osabi"))
		reading->description->is_linux = strstr(content, "Linux") != nullptr;
}

static struct error *read_document(struct reading *reading, const char *name)
{
	if (++reading->documents > DOCUMENTS_MAX || reading->depth > INCLUDE_DEPTH_MAX ||
	    strpbrk(name, "$#*}:"))
		return error_failed("The stub's target description has a bad include.");
	AUTO_TEXT struct text document = {};
	TRY(stub_read_object(reading->stub, "features", name, &document));
	reading->depth++;
	struct error *error = xml_walk(&document, "target description",
				       (struct xml_visitor){on_start, on_end, reading});
	reading->depth--;
	return error;
}

const struct stub_register *description_find(const struct description *description,
					     const char *name)
{
	for (size_t i = 0; i < description->registers.count; i++)
		if (!strcasecmp(description->registers.items[i].name, name))
			return &description->registers.items[i];
	return nullptr;
}

static const struct arch *arch_named(const char *name)
{
	if (!strcmp(name, "i386:x86-64") || !strcmp(name, "x86_64"))
		return &arch_x86_64;
	if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
		return &arch_aarch64;
	return packet_take(&name, "arm") || packet_take(&name, "thumb") ? &arch_arm : nullptr;
}

static const struct arch *arch_of_registers(const struct description *description)
{
	if (description_find(description, "rip"))
		return &arch_x86_64;
	if (description_find(description, "x28") && description_find(description, "cpsr"))
		return &arch_aarch64;
	if (description_find(description, "cpsr") || description_find(description, "xpsr"))
		return &arch_arm;
	return nullptr;
}

static struct error *choose_arch(const struct reading *reading, const struct arch **arch)
{
	if (reading->architecture) {
		*arch = arch_named(reading->architecture);
		return *arch ? nullptr
			     : error_failed("The target's architecture, %.40s, is not supported.",
					    reading->architecture);
	}
	*arch = arch_of_registers(reading->description);
	if (!*arch && reading->description->registers.count)
		return error_failed("The target's registers are of no supported architecture.");
	*arch = *arch ? *arch : reading->stub->options->arch;
	return *arch ? nullptr
		     : error_failed("The stub does not say what its architecture is; "
				    "name the program with \"file\" first.");
}

/* The layout that GDB assumes of a stub that gives none. */
static void add_default_registers(struct reading *reading, const struct arch *arch)
{
	static const uint8_t x86_order[] = {X86_RAX, X86_RBX, X86_RCX, X86_RDX};
	static const int last[] = {
		[ARCH_X86_64] = X86_GS, [ARCH_ARM] = ARM_CPSR, [ARCH_AARCH64] = A64_FPCR};
	reading->next_number = 0;
	for (int reg = 0; reg <= last[arch->id]; reg++) {
		bool reordered = arch->id == ARCH_X86_64 && reg < (int)COUNT_OF(x86_order);
		const struct register_info *info =
			&arch->registers[reordered ? x86_order[reg] : reg];
		if (arch->id == ARCH_ARM && reg == ARM_CPSR) {
			while (reading->next_number < ARM_LEGACY_CPSR - 1)
				add_register(reading, "f", ARM_FPA_SIZE, NO_OFFSET);
			add_register(reading, "fps", 4, NO_OFFSET);
		}
		add_register(reading, info->name, info->size, NO_OFFSET);
	}
}

static const struct stub_register *counterpart(const struct description *description,
					       const struct register_info *info)
{
	static const char aliases[][2][12] = {
		{"cpsr", "xpsr"}, {"eflags", "rflags"}, {"tpidr", "tpidr_el0"}, {"x29", "fp"},
		{"x30", "lr"},    {"r11", "fp"},        {"r12", "ip"},          {"sp", "r13"},
		{"lr", "r14"},    {"pc", "r15"},
	};
	const struct stub_register *found = description_find(description, info->name);
	for (size_t i = 0; !found && i < COUNT_OF(aliases); i++)
		if (!strcmp(aliases[i][0], info->name))
			found = description_find(description, aliases[i][1]);
	if (!found && info->name[0] == 'v') { /* the low part of an SVE register */
		AUTO_FREE char *wide = alloc_printf("z%s", info->name + 1);
		found = description_find(description, wide);
	}
	/* A probe gives Cortex-M's masks only the bits that they have. */
	bool fits = found &&
		    (found->size >= info->size || (found->size && info->class == REGISTER_SYSTEM));
	return fits ? found : nullptr;
}

static struct error *bind_registers(struct description *description, const struct arch *arch)
{
	VEC_SORT(&description->registers, compare_keys);
	size_t offset = 0;
	VEC_EACH(entry, &description->registers) {
		entry->offset = entry->offset == NO_OFFSET ? offset : entry->offset;
		offset = MIN(entry->offset + entry->size, PACKET_BYTES_MAX);
	}
	description->of_arch =
		arena_alloc(&description->arena, (size_t)arch->register_count * sizeof(void *));
	for (int reg = 0; reg < arch->register_count; reg++)
		description->of_arch[reg] = counterpart(description, &arch->registers[reg]);
	if (!description->of_arch[arch->pc] || !description->of_arch[arch->sp])
		return error_failed("The stub's target description lacks the PC or SP of %s.",
				    arch->name);
	return nullptr;
}

static struct error *read_all(struct reading *reading, const struct arch **arch)
{
	struct error *error = read_document(reading, "target.xml");
	if (error && error->kind != ERROR_UNSUPPORTED) {
		error_destroy(reading->error);
		return error;
	}
	error_destroy(error);
	TRY(reading->error);
	TRY(choose_arch(reading, arch));
	if (!reading->description->registers.count)
		add_default_registers(reading, *arch);
	return bind_registers(reading->description, *arch);
}

struct error *stub_read_description(struct stub *stub)
{
	CLEANUP(description_free) struct description description = {};
	struct reading reading = {.stub = stub, .description = &description};
	struct target *target = &stub->target;
	const struct arch *arch = target->arch;
	TRY(read_all(&reading, &arch));
	target->arch = arch;
	target->bare_metal = !description.is_linux && !stub_offers(stub, "qXfer:auxv:read");
	target->cortex_m = arch == &arch_arm && target->bare_metal &&
			   (reading.m_profile || description_find(&description, "xpsr"));
	description_free(&stub->description);
	stub->description = description;
	description = (struct description){};
	return nullptr;
}

void description_free(struct description *description)
{
	VEC_FREE(&description->registers);
	arena_free(&description->arena);
	description->of_arch = nullptr;
}
