#include "symbols/plt.h"

struct stub {
	uint64_t slot;
	size_t size;
};

/* Each of these matches one stub at the start of `code`, which lies at `address`. */
typedef bool match_stub(struct cursor code, uint64_t address, struct stub *stub);

static bool skip(struct cursor *code, size_t size, uint64_t value)
{
	return cursor_left(code) >= size && load_le(code->at, size) == value &&
	       cursor_take(code, size);
}

static bool match_x86_64(struct cursor code, uint64_t address, struct stub *stub)
{
	bool marked = skip(&code, 4, 0xfa1e0ff3); /* endbr64 */
	skip(&code, 1, 0xf2);                     /* bnd */
	if (!skip(&code, 2, 0x25ff))              /* jmp *slot(%rip) */
		return false;
	int64_t distance = (int32_t)cursor_u32(&code);
	stub->slot = address + cursor_offset(&code) + distance;
	stub->size = marked || skip(&code, 1, 0x68) /* push */ ? 16 : 8;
	return !code.failed;
}

static bool match_aarch64(struct cursor code, uint64_t address, struct stub *stub)
{
	skip(&code, 4, 0xd503245f); /* bti c */
	uint64_t page = (address + cursor_offset(&code)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&code), load = cursor_u32(&code);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;
	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
	stub->slot = page + (pages << 12) + (load >> 10 & 0xfff) * UINT64_C(8);
	cursor_u32(&code);          /* add x16 */
	skip(&code, 4, 0xd503219f); /* autia1716 */
	bool jumps = skip(&code, 4, 0xd61f0220) /* br x17 */ ||
		     skip(&code, 4, 0xd71f0a30) /* braa x17, x16 */;
	stub->size = cursor_offset(&code);
	return jumps;
}

static uint32_t arm_immediate(uint32_t instruction)
{
	unsigned rotation = (instruction >> 8 & 15) * 2;
	uint32_t value = instruction & 0xff;
	return value >> rotation | value << (-rotation & 31);
}

static bool match_arm(struct cursor code, uint64_t address, struct stub *stub)
{
	uint32_t word = cursor_u32(&code);
	if ((word & 0xfffff000) != 0xe28fc000) /* add ip, pc, #n */
		return false;
	uint32_t slot = address + 8 + arm_immediate(word);
	while (((word = cursor_u32(&code)) & 0xfffff000) == 0xe28cc000) /* add ip, ip, #n */
		slot += arm_immediate(word);
	*stub = (struct stub){slot + (word & 0xfff), cursor_offset(&code)};
	return (word & 0xfffff000) == 0xe5bcf000; /* ldr pc, [ip, #n]! */
}

bool plt_is_section(const struct section *section)
{
	return section && (section->flags & SHF_EXECINSTR) && !strncmp(section->name, ".plt", 4);
}

static const char *symbol_of_slot(struct binary *binary, uint64_t slot)
{
	size_t count;
	const struct relocation *relocations = binary_relocations(binary, &count);
	size_t index = count_up_to(relocations, count, sizeof(*relocations), slot);
	return index && relocations[index - 1].address == slot ? relocations[index - 1].symbol
							       : nullptr;
}

static void add_section(struct binary *binary, const struct section *section, struct arena *arena,
			struct symbols *symbols)
{
	static match_stub *const matchers[] = {[ARCH_X86_64] = match_x86_64,
					       [ARCH_ARM] = match_arm,
					       [ARCH_AARCH64] = match_aarch64};
	enum arch_id arch = binary->arch->id;
	struct bytes code = binary_section_bytes(binary, section);
	struct stub stub;
	for (size_t at = 0; at < code.size; at += stub.size) {
		uint64_t address = section->address + at;
		if (!matchers[arch](cursor_over(bytes_within(code, at, 32)), address, &stub)) {
			stub.size = arch == ARCH_X86_64 ? 8 : 4;
			continue;
		}
		const char *name = symbol_of_slot(binary, stub.slot);
		if (!name || !*name)
			continue;
		struct symbol symbol = {.address = address,
					.size = stub.size,
					.name = arena_printf(arena, "%s@plt", name),
					.kind = SYMBOL_PLT_STUB};
		VEC_PUSH(&symbols->list, symbol);
		/* Thumb callers that cannot change state enter by a "bx pc" just before. */
		if (arch == ARCH_ARM && at >= 4 && load_le(code.data + at - 4, 2) == 0x4778) {
			symbol.address -= 4;
			symbol.size = 4;
			symbol.thumb = true;
			VEC_PUSH(&symbols->list, symbol);
		}
	}
}

void plt_add_symbols(struct binary *binary, struct arena *arena, struct symbols *symbols)
{
	enum {
		PLT_SECTIONS_MAX = 8
	};
	for (size_t i = 0, seen = 0; i < binary->section_count && seen < PLT_SECTIONS_MAX; i++)
		if (plt_is_section(&binary->sections[i])) {
			add_section(binary, &binary->sections[i], arena, symbols);
			seen++;
		}
}
