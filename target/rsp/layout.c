/* What lies where in the target, as far as the stub can tell. */
#include "target/image.h"
#include "target/maps.h"
#include "target/rsp/stub.h"
#include "target/rsp/xml.h"
#include "target/siginfo.h"

enum {
	LIBRARIES_MAX = 1 << 16,
	REGIONS_MAX = 1 << 12,
};

/* Turns "the stub does not have it" into success. */
static struct error *optional(struct error *error)
{
	if (error && (error->kind == ERROR_DISCONNECTED || error->kind == ERROR_INTERRUPTED))
		return error;
	error_destroy(error);
	return nullptr;
}

void stub_forget_program(struct stub *stub)
{
	image_detach_memory(&stub->target);
	text_free(&stub->auxv);
	text_free(&stub->program);
	if (stub->maps_file != NO_FILE)
		stub_file_ops.close(&stub->target, stub->maps_file);
	stub->maps_file = NO_FILE;
	VEC_FREE(&stub->regions);
	stub->has_program_facts = stub->no_maps = stub->has_regions = false;
}

void stub_foresee_layout(const struct stub *stub, struct batch *batch)
{
	if (!stub->has_program_facts) {
		stub_foresee_object(stub, batch, "auxv", "");
		stub_foresee_object(stub, batch, "exec-file", "");
	}
	stub_foresee_object(stub, batch, "libraries-svr4", "");
}

static struct error *read_program_facts(struct stub *stub)
{
	if (stub->has_program_facts)
		return nullptr;
	text_truncate(&stub->auxv, 0);
	text_truncate(&stub->program, 0);
	TRY(optional(stub_read_object(stub, "auxv", "", &stub->auxv)));
	TRY(optional(stub_read_object(stub, "exec-file", "", &stub->program)));
	stub->has_program_facts = true;
	return nullptr;
}

static struct error *open_maps(struct stub *stub)
{
	/* An emulator's own mappings are not its guest's; those stubs give no library list. */
	stub->no_maps = true;
	if (!stub_offers(stub, "qXfer:libraries-svr4:read"))
		return nullptr;
	AUTO_FREE char *path = alloc_printf("/proc/%" PRId64 "/maps", stub->target.pid);
	link_defer(&stub->link, "vFile:setfs:0");
	struct error *error = optional(stub_open_file(stub, path, &stub->maps_file));
	stub->no_maps = !error && stub->maps_file == NO_FILE;
	return error;
}

static struct error *read_mappings(struct stub *stub, struct layout *layout)
{
	if (stub->maps_file == NO_FILE && !stub->no_maps) {
		TRY(open_maps(stub));
		/* The program's paths are those of its container, if it is in one. */
		if (stub->maps_file != NO_FILE)
			link_defer(&stub->link, "vFile:setfs:%" PRIx64, (uint64_t)stub->target.pid);
	}
	AUTO_TEXT struct text maps = {};
	if (stub->maps_file != NO_FILE)
		TRY(optional(stub_read_stream(stub, stub->maps_file, &maps)));
	maps_parse(text_string(&maps), layout);
	return nullptr;
}

static void on_library(void *context, const struct xml_element *element)
{
	struct layout *layout = context;
	AUTO_FREE char *name = xml_string(element, "name");
	if (strcmp(element->name, "library") != 0 || !name || !*name ||
	    layout->libraries.count >= LIBRARIES_MAX)
		return;
	VEC_PUSH(&layout->libraries, (struct library){.path = arena_string(&layout->arena, name),
						      .bias = xml_number(element, "l_addr", 0),
						      .dynamic = xml_number(element, "l_ld", 0),
						      .link_map = xml_number(element, "lm", 0)});
}

static struct error *read_libraries(struct stub *stub, struct layout *layout)
{
	AUTO_TEXT struct text document = {};
	TRY(optional(stub_read_object(stub, "libraries-svr4", "", &document)));
	if (!document.length)
		return nullptr;
	TRY(xml_walk(&document, "library list", (struct xml_visitor){on_library, nullptr, layout}));
	layout->lists_libraries = true;
	return nullptr;
}

static struct error *read_parts(struct stub *stub, struct layout *layout)
{
	TRY(read_program_facts(stub));
	layout->auxv.size = stub->auxv.length;
	layout->auxv.data = arena_copy(&layout->arena, text_string(&stub->auxv), stub->auxv.length);
	if (stub->program.length)
		layout->program = arena_string(&layout->arena, stub->program.data);
	TRY(read_libraries(stub, layout));
	return read_mappings(stub, layout);
}

struct error *stub_read_layout(struct target *target, struct layout *layout)
{
	struct stub *stub = stub_of(target);
	if (target->bare_metal || stub->running || !target->threads.count)
		return nullptr;
	struct error *error = read_parts(stub, layout);
	link_forget(&stub->link);
	if (!error || error->kind != ERROR_DISCONNECTED)
		return error;
	stub_tolerate(stub, error);
	return nullptr;
}

bool stub_read_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	struct stub *stub = stub_of(target);
	if (!info->number && thread == target->event_thread) /* as at a breakpoint */
		info->number = stub->reported_signal;
	if (!info->number || stub->running || !stub_offers(stub, "qXfer:siginfo:read"))
		return false;
	stub_defer_selection(stub, (struct thread_id){target->pid, thread->tid});
	text_truncate(&stub->siginfo, 0);
	if (!stub_tolerate(stub, stub_read_object(stub, "siginfo", "", &stub->siginfo)))
		return false;
	return signal_info_decode(
		target->arch, (struct bytes){(uint8_t *)stub->siginfo.data, stub->siginfo.length},
		info);
}

struct map_reading {
	struct stub *stub;
	struct memory_region region;
	bool in_block_size;
};

static void on_region(void *context, const struct xml_element *element)
{
	struct map_reading *reading = context;
	const char *type = xml_attribute(element, "type"), *name = xml_attribute(element, "name");
	reading->in_block_size = name && !strcmp(name, "blocksize");
	if (strcmp(element->name, "memory") != 0 || !type)
		return;
	uint64_t start = xml_number(element, "start", 0);
	reading->region = (struct memory_region){
		.start = start,
		.end = start + MIN(xml_number(element, "length", 0), UINT64_MAX - start),
		.kind = !strcmp(type, "flash") ? REGION_FLASH
			: !strcmp(type, "rom") ? REGION_ROM
					       : REGION_RAM};
}

static void on_region_end(void *context, const char *name, const char *content)
{
	struct map_reading *reading = context;
	struct stub *stub = reading->stub;
	if (!strcmp(name, "property") && reading->in_block_size)
		reading->region.block_size = strtoull(content, nullptr, 0);
	if (strcmp(name, "memory") != 0)
		return;
	if (reading->region.start < reading->region.end && stub->regions.count < REGIONS_MAX)
		VEC_PUSH(&stub->regions, reading->region);
	reading->region = (struct memory_region){};
}

static struct error *read_memory_map(struct stub *stub)
{
	AUTO_TEXT struct text document = {};
	TRY(optional(stub_read_object(stub, "memory-map", "", &document)));
	stub->has_regions = true;
	struct map_reading reading = {.stub = stub};
	if (document.length)
		TRY(xml_walk(&document, "memory map",
			     (struct xml_visitor){on_region, on_region_end, &reading}));
	VEC_SORT(&stub->regions, compare_keys);
	for (size_t i = 1; i < stub->regions.count; i++)
		if (stub->regions.items[i].start < stub->regions.items[i - 1].end)
			return error_failed("The stub's memory map has overlapping regions.");
	return nullptr;
}

const struct memory_region *rsp_memory_map(struct target *target, size_t *count)
{
	struct stub *stub = stub_of(target);
	struct error *error = stub->has_regions || stub->running ? nullptr : read_memory_map(stub);
	if (error && error->kind == ERROR_FAILED)
		report_warning(target->reporter, "%s It is ignored.", error->message);
	if (!stub_tolerate(stub, error))
		VEC_FREE(&stub->regions);
	*count = stub->regions.count;
	return stub->regions.items;
}
