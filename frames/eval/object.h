/* Getting from one object to another: pointers, references, members, bases and casts. */
#pragma once

#include "frames/eval/contents.h"

/* What a reference refers to; any other value is itself. */
[[nodiscard]] struct error *value_unreferenced(struct scope *scope, struct value *value,
					       struct value **result);
/* The same, but an array or a function in memory becomes a pointer. */
[[nodiscard]] struct error *value_decayed(struct scope *scope, struct value *value,
					  struct value **result);
/* `&value`. */
[[nodiscard]] struct error *value_pointer_to(struct scope *scope, struct value *value,
					     struct value **result);
/* `pointer[index]`, for a pointer or a reference. */
[[nodiscard]] struct error *value_pointee(struct scope *scope, struct value *pointer, int64_t index,
					  struct value **result);

/* One of the record's own members or direct bases. */
struct value *value_member(struct scope *scope, struct value *record, const struct member *member);
/* A data member, through anonymous members and bases; null if none, and failing if ambiguous. */
struct value *value_member_named(struct scope *scope, struct value *record, const char *name);
/* Whether value_member_named would find it, or it names a method. */
bool type_has_member(struct type *record, const char *name);
/* The record, or the base whose methods have the name; null if none, and failing if ambiguous. */
struct value *value_with_method(struct scope *scope, struct value *record, const char *name);
/* The part of a record that is of the class `base`, or the record itself; null if there is none. */
struct value *value_base(struct scope *scope, struct value *record, struct type *base);
/* Where a base lies in any object of a class; false if it is no base, or a virtual one. */
bool type_base_offset(struct type *derived, struct type *base, uint64_t *offset);
/* The whole object that a polymorphic one is part of, by its virtual table; else itself. */
struct value *value_dynamic(struct scope *scope, struct value *record);

/* `(type)value`. */
[[nodiscard]] struct error *value_cast(struct scope *scope, struct value *value, struct type *type,
				       struct value **result);
/* As assignment converts: braced lists fill arrays and records, and strings go to the target. */
[[nodiscard]] struct error *value_converted(struct scope *scope, struct value *source,
					    struct type *type, struct value **result);
/* The pointer that a library's smart pointer holds; any other value is itself. */
struct value *value_smart_pointer(struct scope *scope, struct value *value);
/* What a `std::optional` holds, which fails if that is nothing; any other value is itself. */
struct value *value_optional_content(struct scope *scope, struct value *value);
