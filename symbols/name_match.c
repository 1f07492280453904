#include "symbols/name_match.h"

#include <string.h>

struct component {
	const char *start, *end;
};

enum {
	MAX_COMPONENTS = 64,
};

bool is_name_character(char character)
{
	unsigned char c = character;
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
	       c == '$' || c >= 0x80;
}

static bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static bool is_operator(const char *component)
{
	return starts_with(component, "operator") && !is_name_character(component[8]);
}

size_t name_stem_length(const char *component)
{
	size_t length = component[0] != '\0'; /* which may be a destructor's tilde */
	while (is_name_character(component[length]))
		length++;
	return length;
}

/* The "::" that ends a component, or the end of the name. Nothing follows an operator. */
static const char *component_end(const char *at)
{
	if (is_operator(at))
		return at + strlen(at);
	for (int depth = 0; *at && (depth > 0 || at[0] != ':' || at[1] != ':'); at++)
		depth += (strchr("<([{", *at) != nullptr) - (strchr(">)]}", *at) != nullptr);
	return at;
}

static const char *skip_spaces(const char *at)
{
	return at + strspn(at, " \t");
}

const char *name_last_component(const char *name)
{
	for (const char *end; *(end = component_end(name = skip_spaces(name)));)
		name = end + 2;
	return name;
}

const char *name_parameters(const char *name)
{
	const char *at = name_last_component(name);
	if (is_operator(at)) {
		at = skip_spaces(at + 8);
		return strchrnul(starts_with(at, "()") ? at + 2 : at, '(');
	}
	for (int depth = 0; *at && (depth > 0 || *at != '('); at++)
		depth += (strchr("<{", *at) != nullptr) - (strchr(">}", *at) != nullptr);
	return at;
}

/* Steps over what spellings may differ in. `parted` tells whether that parted two words. */
static const char *skip_noise(const char *at, struct component whole, bool *parted)
{
	const char *from = at;
	while (at < whole.end && (*at == ' ' || *at == '\t' || starts_with(at, "[abi:")))
		at = *at == '[' ? strchrnul(at, ']') + 1 : at + 1;
	at = MIN(at, whole.end);
	*parted = at > from && from > whole.start && at < whole.end &&
		  is_name_character(from[-1]) && is_name_character(*at);
	return at;
}

static bool components_match(struct component name, struct component wanted, bool any_arguments)
{
	for (const char *a = name.start, *b = wanted.start;; a++, b++) {
		bool a_parted, b_parted;
		a = skip_noise(a, name, &a_parted);
		b = skip_noise(b, wanted, &b_parted);
		if (b == wanted.end) /* the last '<' of "operator<<" starts no arguments */
			return a == name.end ||
			       (any_arguments && *a == '<' && a > name.start && a[-1] != '<');
		if (a == name.end || *a != *b || a_parted != b_parted)
			return false;
	}
}

bool name_spelled_alike(const char *left, const char *right)
{
	return components_match((struct component){left, left + strlen(left)},
				(struct component){right, right + strlen(right)}, false);
}

/* Gives 0 if there are too many. */
static size_t split(const char *name, struct component *components)
{
	for (size_t count = 0; count < MAX_COMPONENTS; count++) {
		name = skip_spaces(name);
		components[count] = (struct component){name, component_end(name)};
		if (!*components[count].end)
			return count + 1;
		name = components[count].end + 2;
	}
	return 0;
}

/* The last two are the inline namespaces of libstdc++ and libc++. */
static bool may_be_left_out(struct component component)
{
	return starts_with(component.start, "(anonymous namespace)::") ||
	       starts_with(component.start, "__cxx11::") || starts_with(component.start, "__1::");
}

bool name_matches(const char *name, const char *wanted, enum name_match match)
{
	bool rooted = starts_with(wanted, "::");
	struct component have[MAX_COMPONENTS], want[MAX_COMPONENTS];
	size_t had = split(name, have), needed = split(rooted ? wanted + 2 : wanted, want);
	if (!had || !needed)
		return false;
	for (; had && (needed || rooted || match == MATCH_EXACT); had--) {
		if (needed &&
		    components_match(have[had - 1], want[needed - 1], match == MATCH_SUFFIX))
			needed--;
		else if (!may_be_left_out(have[had - 1]))
			return false;
	}
	return !needed;
}
