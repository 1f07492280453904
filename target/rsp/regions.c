/* The stub's memory map: where RAM, ROM and flash are. */
#include "target/rsp/stub.h"
#include "target/rsp/xml.h"

enum {
	REGIONS_MAX = 1 << 12,
};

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
	TRY(stub_optional(stub_read_object(stub, "memory-map", "", &document)));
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

const struct memory_region *stub_region_in(struct stub *stub, struct span span, bool fixed)
{
	size_t count = 0;
	const struct memory_region *regions = rsp_memory_map(&stub->target, &count);
	for (size_t i = 0; i < count; i++)
		if ((!fixed || regions[i].kind != REGION_RAM) && regions[i].start < span.end &&
		    span.start < regions[i].end)
			return &regions[i];
	return nullptr;
}
