/*
 * What was worked out from a file, kept in the cache directory as records under 64-bit keys. A
 * record is checked when it is read, and a damaged one is simply absent.
 */
#pragma once

#include "symbols/binary.h"

struct records;

/*
 * The records on `topic` that depend on just these two files, which may be the same. They are tied
 * to the very files, not to their build IDs, which stripping and patching keep. Null, which all the
 * functions accept, if the files cannot be identified.
 */
struct records *records_open(const struct binary *binary, const struct binary *other,
			     const char *topic);
/* Saves what was added, and frees them. */
void records_close(struct records *records);

/* Empty if absent. The bytes are aligned for uint64_t and last until the key is put again. */
struct bytes records_get(struct records *records, uint64_t key);
/* Adds or replaces a record, taking over its bytes, which are from malloc. */
void records_put(struct records *records, uint64_t key, struct bytes value);
