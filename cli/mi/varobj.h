/* Variable objects: named expressions and their children, which a client follows across stops. */
#pragma once

#include <uthash.h>

#include "cli/mi/mi.h"

enum {
	VAROBJ_DEPTH_MAX = 1000,
};

struct varobj {
	char *name;
	char *expression; /* of a child, its name within the parent */
	char *path;       /* a whole expression for it; or null */
	struct varobj *parent, *root;
	uint64_t index; /* among the parent's children */
	unsigned depth;
	VEC(struct varobj *) children; /* those that have been listed */

	/* As last reported. */
	char *type, *text;
	uint64_t child_count;
	bool container, editable;

	char letter; /* its format, as for `print`; or 0 */
	bool frozen;
	bool assigned; /* since the last update, which is to report it */

	/* Of a root. */
	struct expression *parsed;
	bool floating; /* parsed anew in the selected frame */
	bool in_scope;
	struct frame_identity frame; /* where it belongs; zeroed if it needs no frame */
	struct value *value; /* kept, so that only an update repeats any side effect; or null */
	struct arena arena;

	UT_hash_handle hh;
};

struct varobj *varobj_find(struct mi *mi, const char *name);
/* Evaluates `expression` in the selected frame. */
[[nodiscard]] struct error *varobj_create(struct mi_request *request, const char *name,
					  const char *expression, bool floating,
					  struct varobj **created);
/* These give how many were deleted. */
size_t varobj_delete(struct mi *mi, struct varobj *varobj);
size_t varobj_delete_children(struct mi *mi, struct varobj *varobj, uint64_t first);

/* Gives the scope that a root belongs in; false if its frame is gone. */
bool varobj_scope(struct mi_request *request, const struct varobj *root, struct scope *scope);
/* Evaluates a root again; false if it is out of scope. */
bool varobj_reevaluate(struct mi_request *request, struct varobj *root, struct scope *scope);
/* Its value, from the one that its root keeps; null if there is none. */
struct value *varobj_value(struct mi *mi, struct scope *scope, const struct varobj *varobj);

/* Sets what is "as last reported" from a value, which may be null. */
void varobj_describe(struct mi *mi, struct scope *scope, struct varobj *varobj,
		     struct value *value);
const char *varobj_format(struct mi *mi, struct scope *scope, struct value *value, char letter);
/* Finds or makes the object for a child, and describes it. */
struct varobj *varobj_child(struct mi *mi, struct scope *scope, struct varobj *parent,
			    uint64_t index, const struct child *child);
