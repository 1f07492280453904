/* The stub's XML documents, as a series of elements. */
#pragma once

#include "support/error.h"
#include "support/text.h"

struct xml_element {
	const char *name;
	const char **attributes; /* name, value, ..., null */
};

struct xml_visitor {
	void (*start)(void *context, const struct xml_element *element);
	/* Optional. `content` is the text since the last tag. */
	void (*end)(void *context, const char *name, const char *content);
	void *context;
};

/* External entities and DTDs are never loaded. `what` names the document in an error. */
[[nodiscard]] struct error *xml_walk(const struct text *document, const char *what,
				     struct xml_visitor visitor);
/* Null if it is absent. */
const char *xml_attribute(const struct xml_element *element, const char *name);
/* The same for a path or name, with its bytes as the stub had them; for the caller to free. */
char *xml_string(const struct xml_element *element, const char *name);
/* The same for an element's content. */
char *xml_restore(const char *text);
/* Decimal, or hex after "0x". */
uint64_t xml_number(const struct xml_element *element, const char *name, uint64_t absent);
