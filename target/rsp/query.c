#include "target/rsp/stub.h"

enum {
	OBJECT_BYTES_MAX = 1 << 24,
	OBJECT_OVERHEAD = 5,
};

bool stub_offers(const struct stub *stub, const char *feature)
{
	for (const char *at = stub->link.features.data; at; at = strchr(at, ';')) {
		at += *at == ';';
		if (packet_take(&at, feature) && *at == '+')
			return true;
	}
	return false;
}

bool stub_holds_events(const struct stub *stub)
{
	return stub->can.multiprocess && stub->can.vcont && !stub->can.is_lldb &&
	       stub_offers(stub, "QNonStop") && stub_offers(stub, "QProgramSignals");
}

struct error *stub_check(const struct text *reply, const char *action)
{
	const char *text = text_string(reply);
	if (!strcmp(text, "OK"))
		return nullptr;
	if (!reply->length)
		return error_create(ERROR_UNSUPPORTED, "This stub cannot %s.", action);
	if (packet_take(&text, "E."))
		return error_failed("The stub failed to %s: %.200s", action, text);
	return error_failed("The stub failed to %s (it replied \"%.40s\").", action, text);
}

struct error *stub_command(struct stub *stub, struct batch *batch, const char *action)
{
	TRY(link_run(&stub->link, batch));
	return stub_check(&batch->list.items[batch->list.count - 1].reply, action);
}

static bool offers_object(const struct stub *stub, const char *object)
{
	AUTO_FREE char *feature = alloc_printf("qXfer:%s:read", object);
	return stub_offers(stub, feature);
}

#define OBJECT_REQUEST "qXfer:%s:read:%s:%zx,%zx"

void stub_foresee_object(const struct stub *stub, struct batch *batch, const char *object,
			 const char *annex)
{
	if (offers_object(stub, object))
		batch_add(batch, OBJECT_REQUEST, object, annex, (size_t)0,
			  stub->can.packet_size - OBJECT_OVERHEAD);
}

struct error *stub_read_object(struct stub *stub, const char *object, const char *annex,
			       struct text *contents)
{
	AUTO_TEXT struct text reply = {};
	for (size_t offset = 0; offers_object(stub, object); offset += reply.length - 1) {
		if (offset > OBJECT_BYTES_MAX)
			return error_failed("The stub's %s object has no end.", object);
		TRY(link_ask(&stub->link, &reply, OBJECT_REQUEST, object, annex, offset,
			     stub->can.packet_size - OBJECT_OVERHEAD));
		char kind = text_string(&reply)[0];
		if (kind != 'l' && (kind != 'm' || reply.length == 1))
			break;
		text_append(contents, reply.data + 1, reply.length - 1);
		if (kind == 'l')
			return nullptr;
	}
	text_truncate(contents, 0);
	return error_create(ERROR_UNSUPPORTED, "The stub has no %s object.", object);
}

struct error *stub_optional(struct error *error)
{
	if (error && (error->kind == ERROR_DISCONNECTED || error->kind == ERROR_INTERRUPTED))
		return error;
	error_destroy(error);
	return nullptr;
}

bool stub_tolerate(struct stub *stub, struct error *error)
{
	if (error && error->kind == ERROR_DISCONNECTED && !stub->warned_lost) {
		stub->warned_lost = true;
		report_warning(stub->target.reporter, "%s", error->message);
	}
	return succeeded(error);
}

struct error *rsp_monitor(struct target *target, const char *command)
{
	struct stub *stub = stub_of(target);
	AUTO_BATCH struct batch batch = {.once = true, .slow = true};
	struct text *request = batch_add(&batch, "qRcmd,");
	text_add_hex(request, command, strlen(command));
	if (request->length > stub->can.packet_size)
		return error_failed("That command is too long for the stub.");
	stub->epoch++; /* it may reset the processor */
	stub->selected = 0;
	TRY(link_run(&stub->link, &batch));
	const struct text *reply = &batch.list.items[0].reply;
	AUTO_TEXT struct text output = {};
	packet_add_decoded(&output, text_string(reply));
	if (!output.length || packet_is_error(reply))
		return stub_check(reply, "run monitor commands");
	if (stub->options->console)
		stub->options->console(stub->options->context, output.data);
	return nullptr;
}

struct error *rsp_send_packet(struct target *target, const char *packet, struct text *reply)
{
	struct stub *stub = stub_of(target);
	if (strpbrk(packet, "$#"))
		return error_create(ERROR_USAGE, "A packet cannot hold \"$\" or \"#\".");
	AUTO_BATCH struct batch batch = {.once = true};
	batch_add(&batch, "%s", packet);
	stub->epoch++;
	stub->selected = 0;
	const char *known = link_marker_reply(&stub->link, packet);
	if (known) {
		text_add(reply, known);
		return nullptr;
	}
	TRY(link_run(&stub->link, &batch));
	const struct text *answer = &batch.list.items[0].reply;
	text_append(reply, text_string(answer), answer->length);
	return nullptr;
}
