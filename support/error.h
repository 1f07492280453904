/* Errors as objects. A function returning `struct error *` gives null on success. */
#pragma once

#include "support/alloc.h"

enum error_kind {
	ERROR_FAILED,
	ERROR_USAGE,       /* a wrong call or command */
	ERROR_UNSUPPORTED, /* this target or file cannot do it; another way may exist */
	ERROR_MEMORY,      /* target memory is not there */
	ERROR_INTERRUPTED, /* Ctrl-C */
	ERROR_DISCONNECTED,
};

struct error {
	enum error_kind kind;
	char *message; /* a sentence in GDB's style; may hold untrusted text */
};

[[nodiscard]] struct error *error_create(enum error_kind kind, const char *format, ...)
	PRINTF_LIKE(2, 3) __attribute__((returns_nonnull));
/* The message, then ": " and the text of errno. */
[[nodiscard]] struct error *error_errno(const char *format, ...) PRINTF_LIKE(1, 2)
	__attribute__((returns_nonnull));
/* An ERROR_MEMORY for an address of the target. */
[[nodiscard]] struct error *error_memory(uint64_t address) __attribute__((returns_nonnull));
/* Puts "CONTEXT: " before the message of `error`, which may be null, and returns it. */
[[nodiscard]] struct error *error_wrap(struct error *error, const char *format, ...)
	PRINTF_LIKE(2, 3);
/* Accepts null. */
void error_destroy(struct error *error);

#define error_failed(...) error_create(ERROR_FAILED, __VA_ARGS__)

/* Discards an error whose reason does not matter; true if there was none. */
static inline bool succeeded(struct error *error)
{
	if (!error)
		return true;
	error_destroy(error);
	return false;
}

/* Returns the error of `call`, if any, from the enclosing function. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)
