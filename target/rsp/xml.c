#include "target/rsp/xml.h"

#include <expat.h>
#include <string.h>

struct walk {
	struct xml_visitor visitor;
	struct text content;
};

static void on_start(void *context, const char *name, const char **attributes)
{
	struct walk *walk = context;
	text_truncate(&walk->content, 0);
	walk->visitor.start(walk->visitor.context, &(struct xml_element){name, attributes});
}

static void on_end(void *context, const char *name)
{
	struct walk *walk = context;
	if (walk->visitor.end)
		walk->visitor.end(walk->visitor.context, name, text_string(&walk->content));
	text_truncate(&walk->content, 0);
}

static void on_text(void *context, const char *data, int length)
{
	text_append(&((struct walk *)context)->content, data, (size_t)length);
}

/*
 * Stubs copy paths and thread names into XML byte for byte, valid or not. Each byte that XML might
 * refuse travels through the parser as a character of the private use area, and is then restored.
 */
enum {
	SHELTER_LEAD = 0xee,
	SHELTER_TRAIL = 0x80,
};

static void shelter(const struct text *document, struct text *sheltered)
{
	for (size_t i = 0; i < document->length; i++) {
		uint8_t byte = (uint8_t)document->data[i];
		uint8_t character[] = {SHELTER_LEAD, SHELTER_TRAIL | byte >> 6,
				       SHELTER_TRAIL | (byte & 0x3f)};
		if (byte >= 0x80 || (byte < ' ' && !strchr("\t\r\n", byte)))
			text_append(sheltered, character, sizeof(character));
		else if (byte)
			text_add_char(sheltered, (char)byte);
	}
}

char *xml_restore(const char *text)
{
	struct text restored = {};
	for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
		bool sheltered = at[0] == SHELTER_LEAD && at[1] && at[2];
		text_add_char(&restored, (char)(sheltered ? at[1] << 6 | (at[2] & 0x3f) : at[0]));
		at += sheltered ? 2 : 0;
	}
	return text_take(&restored);
}

char *xml_string(const struct xml_element *element, const char *name)
{
	const char *value = xml_attribute(element, name);
	return value ? xml_restore(value) : nullptr;
}

struct error *xml_walk(const struct text *document, const char *what, struct xml_visitor visitor)
{
	XML_Parser parser = XML_ParserCreate("UTF-8");
	if (!parser)
		return error_failed("Cannot parse the stub's %s: out of memory.", what);
	AUTO_TEXT struct text sheltered = {};
	shelter(document, &sheltered);
	struct walk walk = {.visitor = visitor};
	XML_SetUserData(parser, &walk);
	XML_SetElementHandler(parser, on_start, on_end);
	XML_SetCharacterDataHandler(parser, on_text);
	struct error *error = nullptr;
	if (XML_Parse(parser, text_string(&sheltered), (int)sheltered.length, true) !=
	    XML_STATUS_OK)
		error = error_failed("The stub's %s is malformed: %s.", what,
				     XML_ErrorString(XML_GetErrorCode(parser)));
	XML_ParserFree(parser);
	text_free(&walk.content);
	return error;
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
	for (const char **pair = element->attributes; *pair; pair += 2)
		if (!strcmp(pair[0], name))
			return pair[1];
	return nullptr;
}

uint64_t xml_number(const struct xml_element *element, const char *name, uint64_t absent)
{
	const char *value = xml_attribute(element, name);
	return value ? strtoull(value, nullptr, 0) : absent;
}
