/* What lies where in the target, as far as the stub can tell. */
#include "target/image.h"
#include "target/maps.h"
#include "target/rsp/stub.h"
#include "target/rsp/xml.h"

enum {
	LIBRARIES_MAX = 1 << 16,
};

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
	TRY(stub_optional(stub_read_object(stub, "auxv", "", &stub->auxv)));
	TRY(stub_optional(stub_read_object(stub, "exec-file", "", &stub->program)));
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
	struct error *error = stub_optional(stub_open_file(stub, path, &stub->maps_file));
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
		TRY(stub_optional(stub_read_stream(stub, stub->maps_file, &maps)));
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
	TRY(stub_optional(stub_read_object(stub, "libraries-svr4", "", &document)));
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
