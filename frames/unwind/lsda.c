/* The landing pads in a function's language-specific data. */
#include "frames/unwind/exidx.h"
#include "frames/unwind/fde.h"
#include "frames/unwind/tables.h"

#include <libdwarf/dwarf.h>

enum {
	HEADER_BYTES_MAX = 3 + 3 * 10,
	TABLE_BYTES_MAX = 1 << 20,
};

static constexpr uint32_t STOPS_EVERY_TYPE = UINT32_MAX - 1;

/* The table of call sites, as GCC and LLVM write it. */
static void read_call_sites(struct binary *binary, uint64_t function, uint64_t lsda,
			    landing_pad_visitor *visit, void *context)
{
	struct pointer_reader header = pointer_reader_at(binary, lsda, HEADER_BYTES_MAX);
	uint8_t encoding = cursor_u8(&header.cursor);
	uint64_t pads = encoding == DW_EH_PE_omit ? function : pointer_read(&header, encoding);
	if (cursor_u8(&header.cursor) != DW_EH_PE_omit)
		cursor_uleb(&header.cursor); /* where the types are */
	encoding = cursor_u8(&header.cursor);
	uint64_t size = cursor_uleb(&header.cursor);
	if (header.cursor.failed || size > TABLE_BYTES_MAX)
		return;

	struct pointer_reader table =
		pointer_reader_at(binary, lsda + cursor_offset(&header.cursor), size);
	while (cursor_left(&table.cursor)) {
		uint64_t start = function + pointer_read(&table, encoding);
		uint64_t end = start + pointer_read(&table, encoding);
		uint64_t pad = pointer_read(&table, encoding);
		cursor_uleb(&table.cursor); /* the action */
		if (pad && !table.cursor.failed)
			visit(context, (struct span){start, end},
			      arch_code_address(binary->arch, pads + pad));
	}
}

/* What follows the opcodes for Arm's own personality routines. The low bits of a scope tell its
 * kind. */
static void read_descriptors(struct binary *binary, const struct exidx_entry *entry,
			     landing_pad_visitor *visit, void *context)
{
	struct cursor table = cursor_over(binary_bytes_at(binary, entry->lsda, TABLE_BYTES_MAX));
	for (uint64_t length; (length = cursor_uint(&table, entry->scope_size / 2));) {
		uint64_t offset = cursor_uint(&table, entry->scope_size / 2);
		bool catches = length & 1, lists_types = offset & 1;
		if (catches && lists_types)
			return;
		if (lists_types) {
			uint32_t count = cursor_u32(&table);
			cursor_take(&table, (count & INT32_MAX) * UINT64_C(4));
			if (count <= INT32_MAX) /* no pad follows */
				continue;
		}
		uint64_t place = entry->lsda + cursor_offset(&table);
		uint64_t pad = follow_prel31(place, cursor_u32(&table));
		bool has_pad = !catches || cursor_u32(&table) != STOPS_EVERY_TYPE;
		uint64_t start = entry->reach.start + offset - lists_types;
		if (has_pad && !table.failed)
			visit(context, (struct span){start, start + length - catches},
			      arch_code_address(binary->arch, pad));
	}
}

void each_landing_pad(struct binary *binary, uint64_t address, landing_pad_visitor *visit,
		      void *context)
{
	struct exidx_entry entry;
	struct fde fde;
	if (exidx_find(binary, address, &entry)) {
		if (!fde_find(binary, EH_FRAME, address, &fde) && fde.lsda)
			read_call_sites(binary, fde.range.start, fde.lsda, visit, context);
	} else if (entry.lsda && entry.scope_size) {
		read_descriptors(binary, &entry, visit, context);
	} else if (entry.lsda) {
		read_call_sites(binary, entry.reach.start, entry.lsda, visit, context);
	}
}
