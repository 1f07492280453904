/* A file that lies across a link: its parts arrive on demand and are kept by build ID. */
#pragma once

#include "target/target.h"

struct image;

/*
 * Opens the file that the target calls `path`. With a `build_id`, which may be empty, it fails
 * for another build. Gives ERROR_UNSUPPORTED if the target has no file access.
 */
[[nodiscard]] struct error *image_open(struct target *target, const char *path,
				       struct bytes build_id, struct image **image);
/*
 * Rebuilds the loaded part of a file from memory. Each piece is what one PT_LOAD takes from the
 * file: `start` and `end` in the target, `offset` in the file, and MAPPING_WRITE if it is writable.
 */
[[nodiscard]] struct error *image_from_memory(struct target *target, const char *path,
					      struct bytes build_id, const struct mapping *pieces,
					      size_t count, struct image **image);
/* Accepts null. An image may outlive its target; it then fetches nothing more. */
void image_destroy(struct image *image);

/* The whole file, at a fixed address. Only what image_fetch has brought holds its contents. */
struct bytes image_bytes(const struct image *image);
/* Brings those bytes, or gives false. Cheap when they are already here. */
[[nodiscard]] bool image_fetch(struct image *image, uint64_t offset, uint64_t size);
/* Tells the images of a target that it is going away. */
void image_detach_all(struct target *target);
/* The same for those rebuilt from memory, when another program takes that memory over. */
void image_detach_memory(struct target *target);
