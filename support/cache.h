/*
 * The cache directory, $XDG_CACHE_HOME/cairn. It is private to the user, its files appear whole or
 * not at all, and the least recently used go when it outgrows its limit. Nothing here fails aloud:
 * a cache that is damaged, full or read-only may change only the speed. Names hold no slash.
 */
#pragma once

#include "support/cursor.h"

/* Opens a file for reading and marks it as used; -1 if there is none to be trusted. */
int cache_open(const char *name);
/* The same, mapped read-only; empty if there is none. Release it with file_unmap. */
struct bytes cache_map(const char *name);
/* Where a file is or would be, to be freed; null if there can be no cache. */
char *cache_path(const char *name);
void cache_remove(const char *name);

/* A file in the making, which nobody else sees. */
struct cache_draft {
	int fd; /* open for reading and writing */
	int directory;
	char name[48];
};

/* After true, end the draft with one of the next two, which close its descriptors. */
bool cache_draft_begin(struct cache_draft *draft);
/* Puts the draft in place of any file called `name`, and evicts others to make room. */
bool cache_draft_commit(struct cache_draft *draft, const char *name);
void cache_draft_discard(struct cache_draft *draft);

/* Stores `count` pieces as one file. */
bool cache_store(const char *name, const struct bytes *pieces, size_t count);
