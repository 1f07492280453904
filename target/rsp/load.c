/* Putting a program into the target's RAM and flash, and checking what is there. */
#include "target/rsp/stub.h"

#include <libiberty/libiberty.h>

enum {
	STEP_BYTES = 1 << 14, /* between looks at Ctrl-C and progress */
	FLASH_OVERHEAD = 32,
	FLASH_WORD_MAX = 32,
	FLASH_BLOCK_MAX = 1 << 24,
	ERASED = 0xff,
};

/* Whole blocks of one flash region, with what they are to hold. */
struct flash_run {
	uint64_t start, end;
	const struct memory_region *region;
	uint8_t *contents;
	size_t needed; /* what follows these bytes is left as erased */
};

struct loading {
	struct stub *stub;
	VEC(struct load_piece) ram, flash; /* each piece lies within one region */
	VEC(struct flash_run) runs;
	struct arena arena;
	uint64_t done, total;
};

static void loading_free(struct loading *loading)
{
	VEC_FREE(&loading->ram);
	VEC_FREE(&loading->flash);
	VEC_FREE(&loading->runs);
	arena_free(&loading->arena);
	report_progress(loading->stub->target.reporter, nullptr, 0, 0);
}

static const struct memory_region *region_at(struct stub *stub, uint64_t address)
{
	return stub_region_in(stub, (struct span){address, address + 1}, false);
}

static struct error *sort_piece(struct loading *loading, struct load_piece piece)
{
	while (piece.contents.size) {
		const struct memory_region *region = region_at(loading->stub, piece.address);
		if (loading->stub->regions.count && (!region || region->kind == REGION_ROM))
			return error_failed("The target has no writable memory at 0x%" PRIx64
					    "; nothing was loaded.",
					    piece.address);
		struct load_piece part = piece;
		if (region)
			part.contents.size =
				(size_t)MIN(part.contents.size, region->end - part.address);
		if (region && region->kind == REGION_FLASH)
			VEC_PUSH(&loading->flash, part);
		else
			VEC_PUSH(&loading->ram, part);
		piece.address += part.contents.size;
		piece.contents.data += part.contents.size;
		piece.contents.size -= part.contents.size;
	}
	return nullptr;
}

static struct error *plan_runs(struct loading *loading)
{
	VEC_SORT(&loading->flash, compare_keys);
	struct flash_run *last = nullptr;
	VEC_EACH(piece, &loading->flash) {
		const struct memory_region *region = region_at(loading->stub, piece->address);
		uint64_t block = region ? region->block_size : 0;
		if (!block || block > FLASH_BLOCK_MAX)
			return error_failed("The stub gives no usable block size for its flash.");
		uint64_t first = piece->address - region->start;
		uint64_t blocks = (first + piece->contents.size - 1) / block + 1;
		struct flash_run run = {region->start + first - first % block,
					region->start +
						MIN(blocks * block, region->end - region->start),
					region, nullptr, 0};
		if (last && last->region == region && run.start <= last->end) {
			last->end = MAX(last->end, run.end);
		} else {
			VEC_PUSH(&loading->runs, run);
			last = &loading->runs.items[loading->runs.count - 1];
		}
	}
	return nullptr;
}

/* Erasing takes whole blocks, so what the pieces do not cover is read first, to be put back. */
static struct error *preserve(struct loading *loading, struct flash_run *run, struct span gap)
{
	size_t size = gap.start < gap.end ? (size_t)(gap.end - gap.start) : 0;
	if (size && stub_read(&loading->stub->target, gap.start,
			      run->contents + (gap.start - run->start), size) != size)
		return error_failed("Cannot read the flash at 0x%" PRIx64
				    ", which erasing would destroy; nothing was loaded.",
				    gap.start);
	return nullptr;
}

static struct error *compose(struct loading *loading, struct flash_run *run)
{
	run->contents = arena_alloc(&loading->arena, (size_t)(run->end - run->start));
	uint64_t covered = run->start;
	VEC_EACH(piece, &loading->flash) {
		if (piece->address < run->start || piece->address >= run->end)
			continue;
		TRY(preserve(loading, run, (struct span){covered, piece->address}));
		memcpy(run->contents + (piece->address - run->start), piece->contents.data,
		       piece->contents.size);
		covered = MAX(covered, piece->address + piece->contents.size);
	}
	TRY(preserve(loading, run, (struct span){covered, run->end}));
	/* Flash with error correction takes one write, even of ones, so the tail is left free. */
	size_t whole = (size_t)(run->end - run->start), size = whole;
	while (size && run->contents[size - 1] == ERASED)
		size--;
	run->needed = MIN((size + FLASH_WORD_MAX - 1) / FLASH_WORD_MAX * FLASH_WORD_MAX, whole);
	return nullptr;
}

static struct error *advance(struct loading *loading, size_t bytes)
{
	const struct reporter *reporter = loading->stub->target.reporter;
	loading->done += bytes;
	report_progress(reporter, "Loading", loading->done, loading->total);
	return report_interrupted(reporter)
		       ? error_create(ERROR_INTERRUPTED,
				      "The load was interrupted, and is incomplete.")
		       : nullptr;
}

static struct error *write_run(struct loading *loading, const struct flash_run *run)
{
	struct stub *stub = loading->stub;
	size_t size = run->needed;
	for (size_t done = 0, part; done < size; done += part) {
		AUTO_BATCH struct batch batch = {.once = true, .slow = true};
		struct text *request =
			batch_add(&batch, "vFlashWrite:%" PRIx64 ":", run->start + done);
		part = packet_add_binary(request, (struct bytes){run->contents + done, size - done},
					 stub->can.packet_size - FLASH_OVERHEAD);
		TRY(stub_command(stub, &batch, "write its flash"));
		TRY(advance(loading, part));
	}
	loading->done += run->end - run->start - size;
	return nullptr;
}

static struct error *program_runs(struct loading *loading)
{
	VEC_EACH(run, &loading->runs) {
		AUTO_BATCH struct batch batch = {.slow = true};
		batch_add(&batch, "vFlashErase:%08" PRIx64 ",%08" PRIx64, run->start,
			  run->end - run->start);
		TRY(stub_command(loading->stub, &batch, "erase its flash"));
	}
	VEC_EACH(run, &loading->runs)
		TRY(write_run(loading, run));
	return nullptr;
}

/* The stub leaves its flash mode only on vFlashDone, so that goes out even after a failure. */
static struct error *write_flash(struct loading *loading)
{
	struct error *error = program_runs(loading);
	AUTO_BATCH struct batch batch = {.once = true, .slow = true};
	batch_add(&batch, "vFlashDone");
	return first_error(error, stub_command(loading->stub, &batch, "finish writing its flash"));
}

/* Some flash erases to zeros, which the map does not say. Its tails must be written after all. */
static bool lengthen_runs(struct loading *loading)
{
	bool lengthened = false;
	VEC_EACH(run, &loading->runs) {
		size_t whole = (size_t)(run->end - run->start);
		uint8_t byte = ERASED;
		if (run->needed < whole &&
		    stub_read(&loading->stub->target, run->start + run->needed, &byte, 1) &&
		    byte != ERASED) {
			run->needed = whole;
			lengthened = true;
		}
	}
	return lengthened;
}

static struct error *write_ram(struct loading *loading, struct load_piece piece)
{
	for (size_t done = 0, part; done < piece.contents.size; done += part) {
		part = MIN(piece.contents.size - done, STEP_BYTES);
		TRY(target_write(&loading->stub->target, piece.address + done,
				 piece.contents.data + done, part));
		TRY(advance(loading, part));
	}
	return nullptr;
}

struct error *rsp_load(struct target *target, const struct load_piece *pieces, size_t count)
{
	CLEANUP(loading_free) struct loading loading = {.stub = stub_of(target)};
	for (size_t i = 0; i < count; i++)
		TRY(sort_piece(&loading, pieces[i]));
	TRY(plan_runs(&loading));
	VEC_EACH(run, &loading.runs) {
		TRY(compose(&loading, run));
		loading.total += run->end - run->start;
	}
	VEC_EACH(piece, &loading.ram)
		loading.total += piece->contents.size;
	/* Flash goes first: a probe programs it with code that it puts in RAM. */
	loading.stub->epoch++;
	target_invalidate(target);
	if (loading.runs.count)
		TRY(write_flash(&loading));
	if (lengthen_runs(&loading)) {
		loading.done = 0;
		TRY(write_flash(&loading));
	}
	VEC_EACH(piece, &loading.ram)
		TRY(write_ram(&loading, *piece));
	return nullptr;
}

static struct error *compare_bytes(struct target *target, struct load_piece piece, bool *same)
{
	AUTO_FREE uint8_t *buffer = alloc_zeroed(1, STEP_BYTES);
	*same = true;
	for (size_t done = 0, part; *same && done < piece.contents.size; done += part) {
		part = MIN(piece.contents.size - done, STEP_BYTES);
		size_t size = stub_read(target, piece.address + done, buffer, part);
		if (report_interrupted(target->reporter))
			return error_create(ERROR_INTERRUPTED, "Quit");
		if (size < part)
			return error_memory(piece.address + done + size);
		*same = !memcmp(buffer, piece.contents.data + done, part);
	}
	return nullptr;
}

struct error *rsp_compare(struct target *target, struct load_piece piece, bool *same)
{
	struct stub *stub = stub_of(target);
	AUTO_BATCH struct batch batch = {.slow = true};
	batch_add(&batch, "qCRC:%" PRIx64 ",%zx", piece.address, piece.contents.size);
	TRY(link_run(&stub->link, &batch));
	const char *at = text_string(&batch.list.items[0].reply);
	uint64_t sum = 0;
	*same = packet_take(&at, "C") && packet_take_number(&at, &sum) &&
		piece.contents.size <= INT32_MAX &&
		sum == xcrc32(piece.contents.data, (int)piece.contents.size, UINT32_MAX);
	/* The stub's sum may take in breakpoints, which reads do not show. */
	return *same ? nullptr : compare_bytes(target, piece, same);
}
