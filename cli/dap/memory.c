/* Memory and disassembly. */
#include "cli/dap/dap.h"
#include "cli/session/listing.h"

#include <inttypes.h>

static const char base64_digits[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void add_base64(struct text *text, struct bytes bytes)
{
	for (size_t at = 0; at < bytes.size; at += 3) {
		size_t size = MIN(bytes.size - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < size; i++)
			group |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			text_add_char(text,
				      i <= size ? base64_digits[group >> (18 - 6 * i) & 63] : '=');
	}
}

static struct error *decode_base64(const char *text, struct text *bytes)
{
	size_t length = strspn(text, base64_digits);
	if (length % 4 == 1 || text[length + strspn(text + length, "=")])
		return error_failed("\"data\" is not base64.");
	uint32_t bits = 0;
	for (size_t i = 0, count = 0; i < length; i++) {
		bits = bits << 6 | (uint32_t)(strchr(base64_digits, text[i]) - base64_digits);
		if ((count += 6) >= 8)
			text_add_char(bytes, (char)(bits >> (count -= 8)));
	}
	return nullptr;
}

static struct error *take_address(struct dap_request *request, uint64_t *address)
{
	const char *reference = nullptr;
	TRY(need_string(request->arguments, "memoryReference", &reference));
	if (!request->session->space->arch)
		return error_failed("There is no program.");
	TRY(session_evaluate_address(request->session, reference, address));
	*address += argument_integer(request->arguments, "offset", 0);
	return nullptr;
}

static struct error *read_memory(struct dap_request *request)
{
	uint64_t address = 0;
	struct bytes bytes = {};
	int64_t count = argument_integer(request->arguments, "count", -1);
	TRY(take_address(request, &address));
	TRY(editor_read_memory(request->session, &request->arena, address, count, &bytes));
	AUTO_TEXT struct text data = {};
	add_base64(&data, bytes);
	put_address(request->body, "address", address);
	put_string(request->body, "data", text_string(&data));
	/* The editor skips these and asks again, so this claims no more than the page. */
	uint64_t to_next_page = editor_to_next_page(address + bytes.size);
	if (bytes.size < (uint64_t)count)
		put_integer(request->body, "unreadableBytes",
			    MIN((uint64_t)count - bytes.size, to_next_page));
	return nullptr;
}

static struct error *write_memory(struct dap_request *request)
{
	uint64_t address = 0;
	const char *data = nullptr;
	AUTO_TEXT struct text bytes = {};
	TRY(take_address(request, &address));
	TRY(need_string(request->arguments, "data", &data));
	TRY(decode_base64(data, &bytes));
	request->affects_variables = true;
	TRY(session_write_memory(request->session, address, text_string(&bytes), bytes.length));
	put_integer(request->body, "bytesWritten", bytes.length);
	return nullptr;
}

/* Stands where no instruction is known, since the editor counts on getting them all. */
static json_t *placeholder(uint64_t address)
{
	json_t *object = json_object();
	put_address(object, "address", address);
	put_string(object, "instruction", "??");
	put_string(object, "presentationHint", "invalid");
	return object;
}

static json_t *next_instruction(struct dap *dap, struct listing *listing)
{
	struct space *space = dap->session->space;
	if (!succeeded(listing_next(listing))) {
		listing->at.address += isa_alignment(listing->at.isa);
		return placeholder(listing->address);
	}
	json_t *object = json_object();
	const struct place *place = space_places(space, listing->address).items;
	struct code_name name = session_code_name(dap->session, listing->address);
	AUTO_FREE char *bytes = editor_spaced_hex(listing->bytes, listing->size);
	put_address(object, "address", listing->address);
	put_string(object, "instructionBytes", bytes);
	put_string(object, "instruction", text_string(&listing->text));
	put_string(object, "symbol", name.offset ? nullptr : name.function);
	dap_put_source(dap, object, "location", place->file, place->path, place->line);
	return object;
}

static struct error *disassemble(struct dap_request *request)
{
	uint64_t address = 0;
	int64_t first = argument_integer(request->arguments, "instructionOffset", 0);
	int64_t count = argument_integer(request->arguments, "instructionCount", -1);
	if (count < 0 || count > INSTRUCTIONS_MAX || first < -INSTRUCTIONS_MAX ||
	    first > INSTRUCTIONS_MAX)
		return error_failed("The count and offset may be up to %d instructions.",
				    INSTRUCTIONS_MAX);
	TRY(take_address(request, &address));
	const struct arch *arch = request->session->space->arch;
	json_t *list = put_array(request->body, "instructions");
	int64_t unknown = MAX(-first, 0);
	error_destroy(listing_back(request->session, &address, &unknown));
	AUTO_LISTING struct listing listing = listing_at(request->session, address);
	for (; unknown > 0 && count; unknown--, count--)
		json_array_append_new(list, placeholder((listing.at.address -
							 unknown * isa_alignment(listing.at.isa)) &
							arch_word_mask(arch)));
	for (; first > 0; first--)
		json_decref(next_instruction(request->dap, &listing));
	while (count--)
		json_array_append_new(list, next_instruction(request->dap, &listing));
	return nullptr;
}

const struct dap_command dap_memory_commands[] = {
	{.name = "disassemble", .run = disassemble, .flags = DAP_STOPPED},
	{.name = "readMemory", .run = read_memory, .flags = DAP_STOPPED},
	{.name = "writeMemory", .run = write_memory, .flags = DAP_STOPPED},
	{0},
};
