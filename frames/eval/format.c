/* Values as text: arrays, records, references and library containers. */
#include "frames/eval/formatter.h"
#include "frames/eval/object.h"
#include "frames/eval/site.h"

#include <inttypes.h>

/* Whatever the settings say. */
enum {
	FORMAT_DEPTH_MAX = 200,
	FORMAT_STEPS_MAX = 1 << 21,
	FORMAT_LENGTH_MAX = 1 << 26,
};

struct shown_part {
	const struct shown_part *outer;
	struct type *type;
	uint64_t address;
};

static void format_value(struct formatter *formatter, struct value *value);

void format_error(struct formatter *formatter, struct error *error)
{
	text_add(formatter->text, "<error: ");
	text_add_escaped(formatter->text, error->message, strlen(error->message), 0);
	text_add_char(formatter->text, '>');
	error_destroy(error);
}

static bool is_exhausted(struct formatter *formatter)
{
	if (formatter->steps % 4096 == 4095 &&
	    report_interrupted(formatter->scope->evaluator->space->reporter))
		formatter->steps = FORMAT_STEPS_MAX;
	return formatter->steps >= FORMAT_STEPS_MAX ||
	       formatter->text->length - formatter->start >= FORMAT_LENGTH_MAX;
}

static bool is_too_deep(const struct formatter *formatter)
{
	size_t limit = formatter->options.max_depth;
	return formatter->depth >= (limit ? MIN(limit, FORMAT_DEPTH_MAX) : FORMAT_DEPTH_MAX);
}

static void new_line(struct formatter *formatter)
{
	text_printf(formatter->text, "\n%*s",
		    2 * (int)(formatter->options.indent + formatter->depth), "");
}

/* Comes before each item between braces. */
static void separate(struct formatter *formatter, bool first, bool on_lines)
{
	text_add(formatter->text, first ? "" : on_lines ? "," : ", ");
	if (on_lines)
		new_line(formatter);
}

static void open_braces(struct formatter *formatter)
{
	text_add_char(formatter->text, '{');
	formatter->depth++;
}

static void close_braces(struct formatter *formatter, bool on_lines)
{
	formatter->depth--;
	if (on_lines)
		new_line(formatter);
	text_add_char(formatter->text, '}');
}

static void format_text_array(struct formatter *formatter, struct value *array, bool cut)
{
	struct type *character = type_strip(array->type)->target;
	size_t width = type_size(character), size = type_size(array->type), length = 0;
	if (formatter->options.null_stop) {
		while (length < size && load_le(array->bytes + length, width))
			length += width;
		cut &= length == size;
	} else {
		length = size - (cut || load_le(array->bytes + size - width, width) ? 0 : width);
	}
	format_characters(formatter, character, (struct bytes){array->bytes, length}, cut);
}

/* How many elements from `index` on are alike. */
static uint64_t run_length(const struct value *array, uint64_t index, uint64_t count, size_t size)
{
	uint64_t run = 1;
	const uint8_t *first = array->bytes + index * size;
	const uint8_t *missing = array->missing ? array->missing + index * size : nullptr;
	while (index + run < count && memcmp(first, first + run * size, size) == 0 &&
	       (!missing || memcmp(missing, missing + run * size, size) == 0))
		run++;
	return run;
}

static void format_elements(struct formatter *formatter, struct value *array, bool cut)
{
	const struct format_options *options = &formatter->options;
	struct type *type = type_strip(array->type);
	uint64_t index = 0, shown = 0;
	open_braces(formatter);
	for (; index < type->count && (!options->elements || shown < options->elements) &&
	       !is_exhausted(formatter);
	     index++, shown++) {
		separate(formatter, !index, false);
		if (options->array_indexes)
			text_printf(formatter->text, "[%" PRIu64 "] = ", index);
		format_value(formatter, value_element(formatter->scope, array, index));
		if (!array->bytes || !options->repeats)
			continue;
		uint64_t run = run_length(array, index, type->count, type_size(type->target));
		if (run > options->repeats) {
			text_printf(formatter->text, " <repeats %" PRIu64 " times>", run);
			index += run - 1;
			shown += options->repeats - 1;
		}
	}
	text_add(formatter->text, cut || index < type->count ? "..." : "");
	close_braces(formatter, false);
}

static void format_array(struct formatter *formatter, struct value *array)
{
	struct scope *scope = formatter->scope;
	struct type *type = type_strip(array->type);
	uint64_t size = type_size(type->target), address;
	char letter = formatter->options.letter;
	if (type->is_dynamic || ((!type->count || !size) && !value_address(array, &address))) {
		text_add(formatter->text, type->is_dynamic ? lack_name(LACK_OPTIMIZED_OUT) : "{}");
		return;
	}
	if (!type->count || !size) { /* it stands for what follows it */
		format_value(formatter,
			     value_of_bits(scope, type_pointer_to(type->target), array->address));
		return;
	}
	bool cut = !array->fetched && type->count > MAX(VALUE_SIZE_MAX / size, 1);
	if (cut) {
		array = value_part(scope, array,
				   type_array_of(type->target, MAX(VALUE_SIZE_MAX / size, 1)), 0,
				   0);
		succeeded(value_fetch(scope, array));
	}
	if (type_is_textual(type->target) && !type->is_vector && (!letter || letter == 's') &&
	    array->bytes && !value_lack(array, 0, type_size(array->type)))
		format_text_array(formatter, array, cut);
	else if (is_too_deep(formatter))
		text_add(formatter->text, "{...}");
	else
		format_elements(formatter, array, cut);
}

static bool is_being_shown(const struct formatter *formatter, struct type *type, uint64_t address)
{
	for (const struct shown_part *part = formatter->shown; part; part = part->outer)
		if (part->address == address && type_same(part->type, type))
			return true;
	return false;
}

static void note_shown(struct formatter *formatter, const struct value *value)
{
	struct shown_part part = {formatter->shown, value->type, value->address};
	formatter->shown = arena_copy(formatter->scope->arena, &part, sizeof(part));
}

static void format_member(struct formatter *formatter, const struct member *member,
			  struct value *value)
{
	const struct shown_part *before = formatter->shown;
	struct text *text = formatter->text;
	text_add(text, member->is_static ? "static " : member->is_base ? "<" : "");
	if (member->name) {
		text_add_escaped(text, member->name, strlen(member->name), 0);
		text_add(text, member->is_base ? "> = " : " = ");
	}
	if (member->is_static && type_is_record(value->type) &&
	    value->storage == STORED_IN_MEMORY) {
		if (is_being_shown(formatter, value->type, value->address)) {
			text_add(text, "<same as static member of an already seen type>");
			return;
		}
		note_shown(formatter, value);
	}
	format_value(formatter, value);
	if (!member->is_base)
		formatter->shown = before;
}

static bool is_hidden(const struct format_options *options, const struct member *member)
{
	static const char plumbing[] = "std::__pair_base<";
	if (member->is_static)
		return !options->static_members;
	return !options->raw && member->is_base && member->name &&
	       strncmp(member->name, plumbing, strlen(plumbing)) == 0;
}

/* Gives whether there were any. */
static bool format_members(struct formatter *formatter, struct value *record, bool bases,
			   bool first)
{
	struct type *type = type_resolve(record->type);
	bool pretty = formatter->options.pretty, any = false;
	MEMBERS_EACH(member, type) {
		if (member->is_base != bases || is_hidden(&formatter->options, member))
			continue;
		if (is_exhausted(formatter)) {
			text_add(formatter->text, "...");
			break;
		}
		struct value *value = value_member(formatter->scope, record, member);
		if (member->is_virtual && value->storage == STORED_IN_MEMORY) {
			if (is_being_shown(formatter, value->type, value->address))
				continue;
			note_shown(formatter, value);
		}
		separate(formatter, first && !any, pretty);
		if (pretty && !first && !any && type->name) {
			text_add(formatter->text, "members of ");
			type_format(type, nullptr, formatter->text);
			text_add_char(formatter->text, ':');
			new_line(formatter);
		}
		format_member(formatter, member, value);
		any = true;
	}
	return any;
}

static void format_record(struct formatter *formatter, struct value *record)
{
	if (type_resolve(record->type)->is_incomplete || is_too_deep(formatter)) {
		text_add(formatter->text, is_too_deep(formatter) ? "{...}" : "<incomplete type>");
		return;
	}
	open_braces(formatter);
	bool has_bases = format_members(formatter, record, true, true);
	bool has_fields = format_members(formatter, record, false, !has_bases);
	if (!has_fields)
		text_add(formatter->text, has_bases ? ", <No data fields>" : "<No data fields>");
	close_braces(formatter, has_fields && formatter->options.pretty);
}

/* Gives false if the rest cannot be reached. */
static bool format_item(struct formatter *formatter, struct container *container, uint64_t index)
{
	struct value *element = container_element(container, index), *key = nullptr;
	struct text *text = formatter->text;
	if (container->kind == CONTAINER_MAP && !element->problem)
		key = value_member_named(formatter->scope, element, "first");
	if (key && (element = value_member_named(formatter->scope, element, "second"))) {
		text_add_char(text, '[');
		format_value(formatter, key);
		text_add(text, "] = ");
	} else if (container->kind == CONTAINER_POINTER || container->kind == CONTAINER_OPTIONAL) {
		text_add(text, container->kind == CONTAINER_POINTER ? "get() = "
								    : "[contained value] = ");
	} else if (container->kind != CONTAINER_SEQUENCE || formatter->options.array_indexes) {
		text_printf(text, "[%" PRIu64 "] = ", index);
	}
	if (!element)
		return false;
	format_value(formatter, element);
	return element->fetched || type_size(element->type) > VALUE_SIZE_MAX;
}

static void format_container(struct formatter *formatter, struct container *container)
{
	const struct format_options *options = &formatter->options;
	if (container->kind == CONTAINER_STRING) {
		if (container->only && container->only->bytes && !container->only->missing)
			format_characters(formatter, container->element,
					  (struct bytes){container->only->bytes,
							 type_size(container->only->type)},
					  false);
		else
			format_string_at(formatter, container->element, container->start,
					 container->count);
		return;
	}
	text_add(formatter->text, container->summary);
	if (!container->count ||
	    (options->style == STYLE_SUMMARY && container->kind != CONTAINER_POINTER))
		return;
	text_add(formatter->text, is_too_deep(formatter) ? " = {...}" : " = ");
	if (is_too_deep(formatter))
		return;
	bool on_lines = options->pretty && container->kind != CONTAINER_SEQUENCE, reached = true;
	uint64_t index = 0, each = container->kind == CONTAINER_MAP ? 2 : 1; /* a key counts too */
	open_braces(formatter);
	for (;
	     index < container->count && (!options->elements || index * each < options->elements) &&
	     reached && !is_exhausted(formatter);
	     index++) {
		separate(formatter, !index, on_lines);
		reached = format_item(formatter, container, index);
	}
	text_add(formatter->text, index < container->count ? "..." : "");
	close_braces(formatter, on_lines);
}

static void format_reference(struct formatter *formatter, struct value *reference)
{
	struct value *object;
	struct error *error = value_unreferenced(formatter->scope, reference, &object);
	if (error) {
		format_error(formatter, error);
		return;
	}
	struct container container;
	if (!formatter->options.raw && container_open(formatter->scope, object, &container)) {
		format_container(formatter, &container);
		return;
	}
	if (object->storage != STORED_IN_MEMORY)
		text_add(formatter->text, "<synthetic pointer>: ");
	else if (formatter->options.addresses)
		text_printf(formatter->text, "@0x%" PRIx64 ": ", object->address);
	format_value(formatter, object);
}

/* What the brief styles show in place of an aggregate, unread; false if it is to be shown. */
static bool format_briefly(struct formatter *formatter, struct value *value)
{
	struct type *type = type_strip(value->type);
	struct container container;
	enum format_style style = formatter->options.style;
	if (style != STYLE_SCALARS && style != STYLE_SUMMARY)
		return false;
	bool refers = type->kind == TYPE_REFERENCE && style == STYLE_SCALARS;
	type = refers ? type_strip(type->target) : type;
	if ((!type_is_record(type) && type->kind != TYPE_ARRAY) || value->problem)
		return false;
	struct value *object = value;
	if (!formatter->options.raw && (style == STYLE_SUMMARY || is_library_string(type)) &&
	    succeeded(value_unreferenced(formatter->scope, value, &object)) &&
	    container_open(formatter->scope, object, &container))
		format_container(formatter, &container);
	else if (style == STYLE_SCALARS)
		text_add(formatter->text, "...");
	else if (value_lacks_all(value))
		return false;
	else if (type->kind == TYPE_ARRAY)
		text_printf(formatter->text, "[%" PRIu64 "]", type->count);
	else
		text_add(formatter->text, "{...}");
	return true;
}

/* Fetches it, unless it has to be read in parts; false, after saying why, if nothing is known. */
static bool format_fetch(struct formatter *formatter, struct value *value, bool is_aggregate)
{
	struct error *error =
		(is_aggregate ? value_prefetch : value_fetch)(formatter->scope, value);
	if (error) {
		format_error(formatter, error);
		return false;
	}
	enum lack lack = !is_aggregate            ? value_lack(value, 0, type_size(value->type))
			 : value_lacks_all(value) ? value->lack
						  : LACK_NONE;
	if (lack && implicit_piece(value)) {
		if (is_aggregate || type_strip(value->type)->kind == TYPE_REFERENCE)
			return true;
		lack = LACK_SYNTHETIC;
	}
	text_add(formatter->text, lack_name(lack));
	return !lack;
}

static void format_value(struct formatter *formatter, struct value *value)
{
	enum type_kind kind = type_strip(value->type)->kind;
	bool is_record = kind == TYPE_STRUCT || kind == TYPE_UNION;
	struct container container;
	formatter->steps++;
	if (format_briefly(formatter, value) ||
	    !format_fetch(formatter, value, is_record || kind == TYPE_ARRAY))
		return;
	if (is_record && !formatter->options.raw &&
	    container_open(formatter->scope, value, &container))
		format_container(formatter, &container);
	else if (is_record)
		format_record(formatter, value);
	else if (kind == TYPE_ARRAY)
		format_array(formatter, value);
	else if (kind == TYPE_REFERENCE)
		format_reference(formatter, value);
	else
		format_scalar(formatter, value);
}

/* A string or a container speaks for itself. */
static bool shows_its_type(struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;
	while (type->kind == TYPE_QUALIFIED)
		type = type->target;
	if (kind == TYPE_REFERENCE)
		return !is_library_class(type_strip(type)->target);
	if (type->kind != TYPE_POINTER)
		return kind == TYPE_POINTER;
	for (type = type->target; type->kind == TYPE_QUALIFIED;)
		type = type->target;
	return !type->is_character || strchr(type->name, ' ');
}

/* The value as the class that its virtual table names. */
static struct value *with_dynamic_type(struct scope *scope, struct value *value)
{
	struct type *type = type_strip(value->type);
	struct value *object = value;
	if (type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE)
		return value_dynamic(scope, value);
	if (!succeeded(value_pointee(scope, value, 0, &object)))
		return value;
	struct value *whole = value_dynamic(scope, object);
	if (whole == object)
		return value;
	return value_of_bits(scope,
			     type->kind == TYPE_POINTER
				     ? type_pointer_to(whole->type)
				     : type_reference_to(whole->type, type->is_rvalue),
			     whole->address);
}

void format_plainly(struct scope *scope, struct value *value, const struct format_options *options,
		    struct text *text)
{
	struct formatter formatter = {scope, *options, text, .start = text->length};
	bool shows_type = false;
	if (options->dynamic_type && options->style == STYLE_TOP) {
		struct value *dynamic = with_dynamic_type(scope, value);
		shows_type = dynamic != value;
		value = dynamic;
	}
	if (options->letter && type_strip(value->type)->kind == TYPE_FUNCTION)
		succeeded(value_decayed(scope, value, &value));
	bool natural = !options->letter || options->letter == 's' ||
		       type_strip(value->type)->kind == TYPE_REFERENCE;
	shows_type |= options->style == STYLE_TOP && natural && shows_its_type(value->type);
	if (shows_type && succeeded(value_fetch(scope, value)) &&
	    (!value_lacks_all(value) || implicit_piece(value))) {
		text_add_char(text, '(');
		type_format(value->type, nullptr, text);
		text_add(text, ") ");
	}
	format_value(&formatter, value);
}

void value_format(struct scope *scope, struct value *value, const struct format_options *options,
		  struct text *text)
{
	format_plainly(scope, value, options, text);
	if (value->doubt)
		text_printf(text, " <UNRELIABLE frame: %s>", value->doubt);
}

void register_format(struct scope *scope, struct value *value, struct text *text)
{
	struct format_options options = FORMAT_DEFAULTS;
	options.letter = type_is_scalar(value->type) ? 0 : 'x';
	format_plainly(scope, value, &options, text);
}
