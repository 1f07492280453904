/* Decompresses a zlib or zstd stream a piece at a time. */
#pragma once

#include "support/cursor.h"

struct inflater;

struct inflater *inflater_create(struct bytes input, bool zstd);
/* Accepts null. */
void inflater_destroy(struct inflater *inflater);
/* Produces exactly the next `size` bytes; false if the stream is damaged or ends first. */
bool inflater_read(struct inflater *inflater, uint8_t *output, uint32_t size);

/* Whether the two functions below work. Only ISA-L's state can be copied. */
bool inflater_can_resume(const struct inflater *inflater);
/* The state, as a checkpoint for the caller to free. */
struct bytes inflater_save(const struct inflater *inflater);
/* Goes on from a checkpoint of the same stream; false, changing nothing, if it does not fit. */
bool inflater_resume(struct inflater *inflater, struct bytes checkpoint);
