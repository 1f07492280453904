/* A stopped or dead program: threads, registers, memory and mappings, with cached reads. */
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "support/reporter.h"
#include "support/vec.h"
#include "target/arch/arch.h"

enum target_kind {
	TARGET_CORE, /* also minidumps and snapshots */
	TARGET_PTRACE,
	TARGET_REMOTE,
};

struct thread {
	int number; /* the user's; from 1, never reused within a target */
	int64_t tid;
	char *name;    /* owned; null if not known */
	int signal;    /* that stopped or killed it, in Linux's numbering; or 0 */
	bool has_regs; /* whether `regs` is cached */
	struct regs regs;
	void *backend; /* the backend's own data, from malloc; freed with the thread */
};

enum mapping_flag {
	MAPPING_EXECUTE = 1,
	MAPPING_WRITE = 2,
	MAPPING_READ = 4,
	MAPPING_DEVICE = 8, /* reading may have effects, so never read ahead */
};

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in bytes, into the file */
	unsigned flags;
	const char *path; /* as the target names it, "[stack]" included; or null */
};

/* A shared object as a stub or a minidump lists it. */
struct library {
	const char *path;
	uint64_t bias, dynamic, link_map; /* l_addr, l_ld, the entry's address */
	uint64_t start, end;              /* where known; else 0 */
	struct bytes build_id;            /* where known */
};

/* What lies where. Any part may be empty. It all lives in `arena`. */
struct layout {
	VEC(struct mapping) mappings; /* sorted and disjoint */
	VEC(struct library) libraries;
	bool lists_libraries; /* `libraries` is complete, so the link map need not be read */
	struct bytes auxv;
	const char *program; /* the executable's path on the target */
	struct arena arena;
};

struct signal_info {
	int number, code;
	bool has_address;
	uint64_t address; /* of the fault */
	struct bytes raw; /* the target's siginfo_t, valid until it resumes; may be empty */
};

struct span {
	uint64_t start, end;
};

/* One of several reads that do not depend on each other. */
struct read_request {
	uint64_t address;
	uint8_t *buffer;
	size_t size;
	size_t done; /* how many leading bytes were read */
};

struct target;

/* Reading the target's own files. */
struct file_ops {
	/* ERROR_UNSUPPORTED if this target has no such access after all. */
	struct error *(*open)(struct target *target, const char *path, int64_t *file,
			      uint64_t *size);
	/* Each request's `address` is an offset. */
	struct error *(*read)(struct target *target, int64_t file, struct read_request *requests,
			      size_t count);
	void (*close)(struct target *target, int64_t file);
};

/* What a backend provides. Optional members may be null. */
struct target_ops {
	/* Leaves an attached process running and kills a launched one; frees the backend's part. */
	void (*destroy)(struct target *target);
	/* Gives how many leading bytes were read. Inserted breakpoints never show. */
	size_t (*read)(struct target *target, uint64_t address, void *buffer, size_t size);
	/* Optional: the bytes from `address` on, where the backend holds them. Skips the cache. */
	struct bytes (*view)(struct target *target, uint64_t address);
	struct error *(*read_regs)(struct target *target, struct thread *thread, struct regs *regs);
	/* For those beyond `arch->general_count`; false if unavailable. */
	bool (*read_register)(struct target *target, struct thread *thread, int reg, void *buffer);
	/* Fills a zeroed layout. */
	struct error *(*read_layout)(struct target *target, struct layout *layout);
	/* Optional. */
	bool (*read_signal)(struct target *target, struct thread *thread, struct signal_info *info);
	/* Optional: why `address` cannot be read, such as "the file is truncated"; or null. */
	const char *(*why_missing)(struct target *target, uint64_t address);
	/* Optional. */
	struct error *(*write)(struct target *target, uint64_t address, const void *data,
			       size_t size);
	struct error *(*write_register)(struct target *target, struct thread *thread, int reg,
					const void *data);

	/* Optional, for a slow link, which also makes the prefetch hints count. */
	void (*read_many)(struct target *target, struct read_request *requests, size_t count);
	/* Optional: sets `regs` and `has_regs` in as many of these threads as it can. */
	void (*prefetch_regs)(struct target *target, struct thread *const *threads, size_t count);
	/*
	 * Optional: the ordinary memory around `address`, where reading ahead is harmless; empty if
	 * it may be a device's. Asked where the layout is not at hand or has no mapping there.
	 */
	struct span (*ordinary_memory)(struct target *target, uint64_t address);
	/* Optional: Cortex-M's process stack pointer. `at_code` allows a harmless step for it. */
	bool (*read_psp)(struct target *target, struct thread *thread, bool at_code, uint64_t *psp);
	/* Optional; see target/image.h. */
	const struct file_ops *files;
};

/* A backend embeds this as its first member. */
struct target {
	const struct target_ops *ops;
	const struct live_ops *live; /* target/live.h; null if it cannot run */
	const struct arch *arch;
	const struct reporter *reporter;
	enum target_kind kind;
	int64_t pid;
	bool attached;      /* it ran before we came, and runs on after */
	bool bare_metal;    /* no Linux: no signals, link map or auxv */
	bool cortex_m;      /* always Thumb, with hardware exception frames */
	bool watches_late;  /* though ARM, it reports a watched access after making it */
	uint64_t code_mask; /* pointer-authentication bits of code pointers, if it says; else 0 */
	const char *command_line; /* from a core; or null */
	const char *file_root;    /* a local directory that is the target's "/"; or null */

	VEC(struct thread *) threads; /* by number */
	struct thread *event_thread;  /* the one that stopped or crashed */
	int last_thread_number;
	struct thread_entry *thread_index;

	struct layout *layout;
	struct memory_cache *cache;
	VEC(struct span) written; /* sorted, and apart */
	struct image *images;     /* those that are open, linked */
	bool fetch_interrupted; /* Ctrl-C cut a file short, so what was derived from it has gaps */
};

/* For backends. target_init expects zeroed memory from malloc, which target_destroy frees. */
void target_init(struct target *target, const struct target_ops *ops, enum target_kind kind,
		 const struct reporter *reporter);
struct thread *target_add_thread(struct target *target, int64_t tid);
void target_remove_thread(struct target *target, struct thread *thread);
void target_remove_threads(struct target *target);
/* The only way to change a thread's ID, by which it is indexed. */
void target_set_tid(struct target *target, struct thread *thread, int64_t tid);

/* Accepts null. */
void target_destroy(struct target *target);
/* Forgets cached memory and registers; due whenever the program has run. */
void target_invalidate(struct target *target);
/* Forgets the layout; due when the program may have mapped or unmapped something. */
void target_invalidate_layout(struct target *target);

/* These give null if there is none. */
struct thread *target_thread_by_tid(const struct target *target, int64_t tid);
struct thread *target_thread_by_number(const struct target *target, int number);

/* Gives how many leading bytes were read. */
size_t target_read(struct target *target, uint64_t address, void *buffer, size_t size);
/* Several reads at once, past the cache. */
void target_read_many(struct target *target, struct read_request *requests, size_t count);
/* Whether target_write has touched any of these bytes, so that a file may no longer match. */
bool target_was_written(const struct target *target, uint64_t address, uint64_t size);
[[nodiscard]] struct error *target_write(struct target *target, uint64_t address, const void *data,
					 size_t size);
/* Valid until the target is invalidated. */
[[nodiscard]] struct error *target_regs(struct target *target, struct thread *thread,
					const struct regs **regs);
/* Any register, in `arch->registers[reg].size` bytes; false if unavailable. */
bool target_read_register(struct target *target, struct thread *thread, int reg, void *buffer);
[[nodiscard]] struct error *target_write_register(struct target *target, struct thread *thread,
						  int reg, const void *data);
/* The same for a register of up to 8 bytes. */
[[nodiscard]] struct error *target_set_register(struct target *target, struct thread *thread,
						int reg, uint64_t value);
bool target_signal(struct target *target, struct thread *thread, struct signal_info *info);
/* The instruction set that a thread with these registers is running. */
enum isa target_isa(const struct target *target, const struct regs *regs);

/* Never null: what cannot be read is empty. Valid until the layout is invalidated. */
const struct layout *target_layout(struct target *target);
const struct mapping *target_mapping_at(struct target *target, uint64_t address);
bool target_auxv(struct target *target, uint64_t key, uint64_t *value);

/* Hints that these will be read, so that a slow link can fetch them together. */
void target_prefetch(struct target *target, const struct span *spans, size_t count);
/* The same for the registers and the top of the stack of these threads. */
void target_prefetch_threads(struct target *target, struct thread *const *threads, size_t count);
