/* C++'s pointers to members, as the Itanium ABI and its ARM variant lay them out. */
#pragma once

#include "frames/eval/contents.h"

struct method_pointer {
	bool is_virtual;
	uint64_t place;     /* a code pointer, or an offset in the virtual table */
	int64_t adjustment; /* of `this` */
};

/* `bytes` are its two words. */
struct method_pointer method_pointer_decode(const struct arch *arch, const uint8_t *bytes);
/* The class whose members a TYPE_MEMBER_POINTER points to. */
struct type *member_pointer_class(struct type *pointer);
/* `&class::name`, for a field that is not static. */
[[nodiscard]] struct error *member_pointer_to(struct scope *scope, struct type *class,
					      const char *name, struct value **pointer);
/* Converts a null, a method's address, or a pointer to a member of a related class. */
[[nodiscard]] struct error *member_pointer_cast(struct scope *scope, struct value *value,
						struct type *type, struct value **result);
bool member_pointer_is_null(struct type *type, const uint8_t *bytes);
/* `object.*pointer`. For a method, `self` is the `this` to call it with; otherwise it is null. */
[[nodiscard]] struct error *value_pointed_member(struct scope *scope, struct value *object,
						 struct value *pointer, struct value **member,
						 struct value **self);
