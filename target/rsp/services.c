/* What a stub may ask of us: the addresses of symbols, and its program's file I/O. */
#include "target/rsp/stub.h"

#include <unistd.h>

enum {
	SYMBOLS_MAX = 1024,
	WRITE_BYTES_MAX = 1 << 16,
	FILE_IO_EPERM = 1,
};

struct error *stub_serve_symbols(struct stub *stub, bool *asked)
{
	const struct rsp_options *options = stub->options;
	AUTO_TEXT struct text reply = {};
	*asked = false;
	if (!stub->target.bare_metal || !options->find_symbol)
		return nullptr;
	TRY(link_ask(&stub->link, &reply, "qSymbol::"));
	for (int count = 0; count < SYMBOLS_MAX; count++) {
		const char *at = text_string(&reply);
		if (!packet_take(&at, "qSymbol:"))
			break;
		AUTO_TEXT struct text name = {}, request = {};
		packet_add_decoded(&name, at);
		text_add(&request, "qSymbol:");
		uint64_t address = 0;
		if (options->find_symbol(options->symbol_context, text_string(&name), &address))
			text_printf(&request, "%" PRIx64, address);
		text_add_char(&request, ':');
		text_add_hex(&request, text_string(&name), name.length);
		TRY(link_ask(&stub->link, &reply, "%s", request.data));
		*asked = true;
	}
	return nullptr;
}

void rsp_offer_symbols(struct target *target)
{
	bool asked = false;
	stub_tolerate(stub_of(target), stub_serve_symbols(stub_of(target), &asked));
}

static bool take_argument(const char **at, uint64_t *value)
{
	return packet_take(at, ",") && packet_take_number(at, value);
}

static size_t show_output(struct stub *stub, uint64_t address, size_t size)
{
	AUTO_FREE char *text = alloc_zeroed(size + 1, 1);
	size_t done = stub_raw_memory(stub).read(stub, address, text, size);
	for (size_t at = 0; at < done && stub->options->console; at += strlen(text + at) + 1)
		stub->options->console(stub->options->context, text + at);
	return done;
}

/* The program may print, but may not have our files or our shell. */
static bool perform(struct stub *stub, const char *call, size_t *result)
{
	uint64_t fd = 0, address = 0, size = 0;
	if (packet_take(&call, "Fisatty")) {
		*result = take_argument(&call, &fd) && fd <= STDERR_FILENO;
		return true;
	}
	if (!packet_take(&call, "Fwrite") || !take_argument(&call, &fd) ||
	    (fd != STDOUT_FILENO && fd != STDERR_FILENO) || !take_argument(&call, &address) ||
	    !take_argument(&call, &size))
		return false;
	*result = show_output(stub, address, (size_t)MIN(size, WRITE_BYTES_MAX));
	return *result || !size;
}

struct error *stub_serve_call(struct stub *stub, const struct text *call)
{
	AUTO_TEXT struct text reply = {};
	size_t result = 0;
	/* A stub that is waiting for this reply may not heed a break. */
	bool stop = stub->interrupting || report_interrupted(stub->target.reporter);
	if (perform(stub, text_string(call), &result))
		text_printf(&reply, "F%zx%s", result, stop ? ",0,C" : "");
	else
		text_printf(&reply, "F-1,%x%s", FILE_IO_EPERM, stop ? ",C" : "");
	return link_start(&stub->link, &reply);
}
