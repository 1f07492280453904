#include "cli/batch/groups.h"

enum {
	SAMPLE_FRAMES = 24,
	FAILURES_SHOWN = 20,
};

static json_int_t count_of(const json_t *row)
{
	json_int_t count = json_member_integer(row, "count");
	return MIN(MAX(count, 1), INT64_C(1) << 40);
}

struct error *groups_add(struct groups *groups, json_t *row)
{
	if (!groups->failures)
		*groups = (struct groups){json_object(), json_array()};
	const char *signature = json_member_text(row, "signature");
	if (!signature && json_member_text(row, "error")) {
		json_array_append(groups->failures, row);
		return nullptr;
	}
	if (!signature)
		return error_failed(
			"Not a line from \"cairn triage --json\": it has no signature.");
	json_t *first = json_object_get(groups->by_signature, signature);
	json_int_t count = count_of(row) + (first ? count_of(first) : 0);
	if (!first)
		json_object_set(groups->by_signature, signature, first = row);
	json_object_set_new(first, "count", json_integer(count));
	return nullptr;
}

void groups_free(struct groups *groups)
{
	json_decref(groups->by_signature);
	json_decref(groups->failures);
}

static void print_member(struct output *out, const char *before, const json_t *row,
			 const char *name, enum style style)
{
	if (!json_member_text(row, name))
		return;
	out_text(out, before);
	out_styled(out, style, json_member_text(row, name));
}

void crash_print_heading(struct output *out, const json_t *row)
{
	print_member(out, "", row, "core", STYLE_FILE);
	print_member(out, ": ", row, "program", STYLE_FILE);
	print_member(out, ", ", row, "signal", STYLE_PLAIN);
	print_member(out, " at ", row, "fault_address", STYLE_ADDRESS);
	print_member(out, ", ", row, "cause", STYLE_PLAIN);
	out_text(out, "\n");
}

static void print_sample(struct output *out, const json_t *row)
{
	AUTO_SAVED_TRACE struct saved_trace trace = {};
	const json_t *warnings = json_object_get(row, "warnings");
	crash_print_heading(out, row);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		if (json_is_string(json_array_get(warnings, i))) {
			out_styled(out, STYLE_WARNING, "warning: ");
			out_styled(out, STYLE_PLAIN,
				   json_string_value(json_array_get(warnings, i)));
			out_text(out, "\n");
		}
	if (succeeded(saved_trace_read(row, &trace)))
		saved_trace_print(out, &trace, SAMPLE_FRAMES);
}

static int compare_groups(const void *left_item, const void *right_item)
{
	const json_t *left = *(json_t *const *)left_item, *right = *(json_t *const *)right_item;
	int order = COMPARE(count_of(right), count_of(left));
	return order ? order
		     : strcmp(json_member_text(left, "signature"),
			      json_member_text(right, "signature"));
}

static const char *plural(json_int_t count)
{
	return count == 1 ? "" : "s";
}

static void print_failures(const json_t *failures, struct output *out)
{
	size_t count = json_array_size(failures);
	if (count)
		out_printf(out, "\n%zu could not be read:\n", count);
	for (size_t i = 0; i < MIN(count, FAILURES_SHOWN); i++) {
		print_member(out, "  ", json_array_get(failures, i), "error", STYLE_PLAIN);
		out_text(out, "\n");
	}
	if (count > FAILURES_SHOWN)
		out_printf(out, "  ...and %zu more, which --json lists.\n", count - FAILURES_SHOWN);
}

void groups_print(const struct groups *groups, struct output *out)
{
	AUTO_VEC VEC(json_t *) rows = {};
	json_int_t total = 0;
	for (void *at = json_object_iter(groups->by_signature); at;
	     at = json_object_iter_next(groups->by_signature, at)) {
		VEC_PUSH(&rows, json_object_iter_value(at));
		total += count_of(json_object_iter_value(at));
	}
	VEC_SORT(&rows, compare_groups);
	if (out->json) {
		VEC_EACH(row, &rows)
			out_json(out, json_incref(*row));
		for (size_t i = 0; i < json_array_size(groups->failures); i++)
			out_json(out, json_incref(json_array_get(groups->failures, i)));
		return;
	}
	out_printf(out, "%lld core%s, %zu signature%s.\n", total, plural(total), rows.count,
		   plural((json_int_t)rows.count));
	VEC_EACH(row, &rows) {
		json_int_t count = count_of(*row);
		out_printf(out, "\n%lld core%s (%.0f%%)", count, plural(count),
			   100.0 * (double)count / (double)total);
		print_member(out, ": ", *row, "signature", STYLE_TITLE);
		out_text(out, "\n");
		print_sample(out, *row);
	}
	print_failures(groups->failures, out);
}
