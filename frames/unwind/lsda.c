/* The call-site table in a function's language-specific data, as GCC and LLVM write it. */
#include "frames/unwind/exidx.h"
#include "frames/unwind/fde.h"
#include "frames/unwind/tables.h"

#include <libdwarf/dwarf.h>

enum {
	HEADER_BYTES_MAX = 3 + 3 * 10,
	TABLE_BYTES_MAX = 1 << 20,
};

/* 0 if the function has none. */
static uint64_t find_lsda(struct binary *binary, uint64_t address, uint64_t *function)
{
	struct exidx_entry entry;
	struct fde fde;
	if (!exidx_find(binary, address, &entry)) {
		*function = entry.reach.start;
		return entry.lsda;
	}
	if (fde_find(binary, EH_FRAME, address, &fde))
		return 0;
	*function = fde.range.start;
	return fde.lsda;
}

void each_landing_pad(struct binary *binary, uint64_t address, landing_pad_visitor *visit,
		      void *context)
{
	uint64_t function, lsda = find_lsda(binary, address, &function);
	if (!lsda)
		return;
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
