/*
 * Prints what a file's tables say of each hexadecimal address on standard input, a line for each.
 *
 * usage: run cfi|exidx|pads FILE
 */
#include "frames/unwind/tables.h"

#include <inttypes.h>
#include <stdio.h>

static void print_pad(void *context [[maybe_unused]], struct span calls, uint64_t pad)
{
	printf("%" PRIx64 "-%" PRIx64 ":%" PRIx64 " ", calls.start, calls.end, pad);
}

static void print_row(struct binary *binary, uint64_t address, bool from_cfi)
{
	struct row row;
	const char *problem = (from_cfi ? cfi_row : exidx_row)(binary, 0, address, &row);
	if (problem) {
		printf("problem=%s", problem);
		return;
	}
	AUTO_TEXT struct text text = {};
	text_add(&text, "cfa=");
	rule_format(binary->arch, &row.cfa, &text);
	for (const struct rule *rule = row.rules; rule < row.rules + row.count; rule++) {
		bool is_pc = rule->reg == binary->arch->pc;
		text_printf(&text, ";%s=", is_pc ? "ra" : binary->arch->registers[rule->reg].name);
		rule_format(binary->arch, rule, &text);
	}
	fputs(text.data, stdout);
}

int main(int count, char **arguments)
{
	struct binary *binary;
	if (count != 3 || !succeeded(binary_open(arguments[2], nullptr, &binary)))
		return EXIT_FAILURE;
	for (char line[32]; fgets(line, sizeof(line), stdin); putchar('\n')) {
		uint64_t address = strtoull(line, nullptr, 16);
		if (!strcmp(arguments[1], "pads"))
			each_landing_pad(binary, address, print_pad, nullptr);
		else
			print_row(binary, address, !strcmp(arguments[1], "cfi"));
	}
	binary_destroy(binary);
	return EXIT_SUCCESS;
}
