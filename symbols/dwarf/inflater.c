#include "symbols/dwarf/inflater.h"

#include <zstd.h>

#include "config.h"
#include "support/alloc.h"

#ifdef HAVE_LIBISAL
#include <isa-l/igzip_lib.h>
#else
#define ZLIB_CONST
#include <zlib.h>
#endif

struct inflater {
	struct bytes input;
	size_t consumed;
	ZSTD_DStream *zstd;
#ifdef HAVE_LIBISAL
	struct inflate_state state;
#else
	z_stream state;
#endif
};

enum {
	ZLIB_HEADER_SIZE = 2,
};

struct inflater *inflater_create(struct bytes input, bool zstd)
{
	struct inflater *inflater = NEW(struct inflater);
	inflater->input = input;
	if (zstd) {
		inflater->zstd = ZSTD_createDStream();
		return inflater;
	}
	/* Read as raw deflate, since a stream that is seldom finished has no use for its sum. */
	inflater->consumed = MIN(input.size, ZLIB_HEADER_SIZE);
#ifdef HAVE_LIBISAL
	isal_inflate_init(&inflater->state);
#else
	inflateInit2(&inflater->state, -MAX_WBITS);
#endif
	return inflater;
}

void inflater_destroy(struct inflater *inflater)
{
	if (!inflater)
		return;
	if (inflater->zstd)
		ZSTD_freeDStream(inflater->zstd);
#ifndef HAVE_LIBISAL
	else
		inflateEnd(&inflater->state);
#endif
	free(inflater);
}

static bool read_zstd(struct inflater *inflater, uint8_t *output, uint32_t size)
{
	ZSTD_inBuffer in = {inflater->input.data, inflater->input.size, inflater->consumed};
	ZSTD_outBuffer out = {output, size, 0};
	while (out.pos < size) {
		size_t before = in.pos + out.pos;
		if (ZSTD_isError(ZSTD_decompressStream(inflater->zstd, &out, &in)) ||
		    in.pos + out.pos == before)
			return false;
	}
	inflater->consumed = in.pos;
	return true;
}

bool inflater_read(struct inflater *inflater, uint8_t *output, uint32_t size)
{
	if (inflater->zstd)
		return read_zstd(inflater, output, size);
	uint32_t offered = MIN(inflater->input.size - inflater->consumed, INT32_MAX);
	inflater->state.next_in = (uint8_t *)inflater->input.data + inflater->consumed;
	inflater->state.avail_in = offered;
	inflater->state.next_out = output;
	inflater->state.avail_out = size;
#ifdef HAVE_LIBISAL
	int status = isal_inflate(&inflater->state);
#else
	int status = inflate(&inflater->state, Z_SYNC_FLUSH);
#endif
	inflater->consumed += offered - inflater->state.avail_in;
	return status >= 0 && inflater->state.avail_out == 0;
}

#ifdef HAVE_LIBISAL

/* The state ends with its window, of which only the filled part is saved. */
#define STATE_HEAD offsetof(struct inflate_state, tmp_out_buffer)

struct checkpoint_head {
	uint64_t consumed, state_size;
};

bool inflater_can_resume(const struct inflater *inflater)
{
	return !inflater->zstd;
}

struct bytes inflater_save(const struct inflater *inflater)
{
	struct checkpoint_head head = {inflater->consumed, sizeof(inflater->state)};
	size_t size = STATE_HEAD + inflater->state.tmp_out_valid;
	uint8_t *data = alloc_resize(nullptr, sizeof(head) + size, 1);
	memcpy(data, &head, sizeof(head));
	memcpy(data + sizeof(head), &inflater->state, size);
	return (struct bytes){data, sizeof(head) + size};
}

bool inflater_resume(struct inflater *inflater, struct bytes checkpoint)
{
	struct checkpoint_head head;
	if (checkpoint.size < sizeof(head) + STATE_HEAD ||
	    checkpoint.size > sizeof(head) + sizeof(inflater->state))
		return false;
	memcpy(&head, checkpoint.data, sizeof(head));
	if (head.consumed > inflater->input.size || head.state_size != sizeof(inflater->state))
		return false;
	inflater->consumed = head.consumed;
	memcpy(&inflater->state, checkpoint.data + sizeof(head), checkpoint.size - sizeof(head));
	return true;
}

#else

bool inflater_can_resume(const struct inflater *inflater [[maybe_unused]])
{
	return false;
}

struct bytes inflater_save(const struct inflater *inflater [[maybe_unused]])
{
	return (struct bytes){};
}

bool inflater_resume(struct inflater *inflater [[maybe_unused]],
		     struct bytes checkpoint [[maybe_unused]])
{
	return false;
}

#endif
