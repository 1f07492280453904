/* Allocation that cannot fail, and scope-based cleanup. Bound any size that input controls. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Calls `function` with the variable's address when the variable leaves scope. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(free_indirect)

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* These exit with a message when memory runs out. alloc_zeroed and NEW clear what they return. */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull));
char *alloc_substring(const char *string, size_t length) __attribute__((returns_nonnull));
char *alloc_printf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *alloc_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))
