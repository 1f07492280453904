/*
 * The cache directory, $XDG_CACHE_HOME/cairn. It is private to the user, its files appear whole or
 * not at all, and the least recently used go when it outgrows its limit. Nothing here fails aloud:
 * a cache that is damaged, full or read-only may change only the speed. Names hold no slash.
 */
#pragma once

#include "support/cursor.h"

/* Maps a file read-only, and marks it as used; empty if there is none. Release it with file_unmap.
 */
struct bytes cache_map(const char *name);
/* Puts `count` pieces in place of any file called `name`, and evicts others to make room. */
bool cache_store(const char *name, const struct bytes *pieces, size_t count);
