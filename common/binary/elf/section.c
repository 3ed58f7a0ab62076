#include "common/binary/elf/section.h"

#include <elf.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/text.h"
#include "config.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

/* About the most that zlib can do, and far more than real sections shrink. */
#define MAX_EXPANSION 1100
#define MAX_EMBEDDED_SIZE (256 * MIB)

/* The values of ch_type. */
enum method {
	METHOD_NONE,
	METHOD_ZLIB,
	METHOD_ZSTD,
};

struct packing {
	uint32_t method;
	size_t header_size;
	uint64_t inflated_size;
};

static struct error *damaged(const struct binary *binary, const struct section *section)
{
	return error_new("section %s of %s is damaged or too large", section->name, binary->path);
}

static bool has_gnu_style_packing(const struct section *section)
{
	return text_starts_with(section->name, ".zdebug");
}

bool section_is_compressed(const struct section *section)
{
	return has_gnu_style_packing(section) || section->flags & SHF_COMPRESSED;
}

static struct error *read_packing(const struct binary *binary, const struct section *section,
				  struct packing *ret)
{
	*ret = (struct packing){ .inflated_size = section->size };
	if (section->type == SHT_NOBITS || section->size > MIN(binary->size, BINARY_MAX_READ))
		return damaged(binary, section);
	if (!section_is_compressed(section))
		return NULL;

	uint8_t bytes[sizeof(Elf64_Chdr)];
	struct cursor cur = cursor_of(span_of(bytes, MIN(sizeof(bytes), section->size)));
	TRY(binary_read(binary, section->file_offset, cur.bytes.size, bytes));
	if (has_gnu_style_packing(section)) {
		cursor_bytes(&cur, strlen("ZLIB"));
		ret->method = METHOD_ZLIB;
		ret->inflated_size = __builtin_bswap64(cursor_u64(&cur));
	} else if (binary->is_64_bit) {
		Elf64_Chdr header = CURSOR_READ(&cur, Elf64_Chdr);
		*ret = (struct packing){ header.ch_type, .inflated_size = header.ch_size };
	} else {
		Elf32_Chdr header = CURSOR_READ(&cur, Elf32_Chdr);
		*ret = (struct packing){ header.ch_type, .inflated_size = header.ch_size };
	}
	ret->header_size = cur.position;
	if (cur.failed || (ret->method != METHOD_ZLIB && ret->method != METHOD_ZSTD) ||
	    ret->inflated_size > MIN(section->size * MAX_EXPANSION + MIB, BINARY_MAX_READ))
		return damaged(binary, section);
	return NULL;
}

struct error *section_measure(const struct binary *binary, const struct section *section,
			      size_t *ret)
{
	struct packing packing;
	TRY(read_packing(binary, section, &packing));
	*ret = packing.inflated_size;
	return NULL;
}

#if HAVE_LIBDEFLATE

/* It is three times as fast as zlib, whose time would be most of a report by source line. */
static struct error *inflate_zlib(struct span packed, size_t size, void *ret, bool *ret_is_sound)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	TRY_ALLOC(inflater);
	*ret_is_sound = libdeflate_zlib_decompress(inflater, packed.data, packed.size, ret, size,
						   NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return NULL;
}

#else

static struct error *inflate_zlib(struct span packed, size_t size, void *ret, bool *ret_is_sound)
{
	uLongf inflated = size;
	int status = uncompress(ret, &inflated, packed.data, packed.size);
	TRY_ALLOC(status != Z_MEM_ERROR);
	*ret_is_sound = status == Z_OK && inflated == size;
	return NULL;
}

#endif

static struct error *inflate_zstd(struct span packed, size_t size, void *ret, bool *ret_is_sound)
{
	size_t result = ZSTD_decompress(ret, size, packed.data, packed.size);
	TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
	*ret_is_sound = result == size;
	return NULL;
}

struct error *section_read(const struct binary *binary, const struct section *section, size_t size,
			   void *ret)
{
	struct packing packing;
	TRY(read_packing(binary, section, &packing));
	if (packing.method == METHOD_NONE)
		return binary_read(binary, section->file_offset, size, ret);
	size_t packed_size = section->size - packing.header_size;
	AUTO_FREE uint8_t *packed = malloc(packed_size + 1);
	TRY_ALLOC(packed);
	TRY(binary_read(binary, section->file_offset + packing.header_size, packed_size, packed));
	bool is_sound;
	TRY((packing.method == METHOD_ZLIB ? inflate_zlib : inflate_zstd)(
		span_of(packed, packed_size), size, ret, &is_sound));
	return is_sound ? NULL : damaged(binary, section);
}

struct error *section_load(const struct binary *binary, const struct section *section,
			   struct arena *storage, struct span *ret)
{
	*ret = span_of("", 0);
	if (!section)
		return NULL;
	size_t size;
	TRY(section_measure(binary, section, &size));
	uint8_t *bytes = arena_alloc(storage, size + 1);
	TRY_ALLOC(bytes);
	TRY(section_read(binary, section, size, bytes));
	*ret = span_of(bytes, size);
	return NULL;
}

struct error *section_unpack_xz(const struct binary *binary, const struct section *section,
				struct buffer *ret)
{
	AUTO_ARENA struct arena storage = { 0 };
	struct span packed;
	TRY(section_load(binary, section, &storage, &packed));

	AUTO(lzma_end) lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);
	while (status == LZMA_OK && ret->size < MAX_EMBEDDED_SIZE) {
		stream.avail_out = 64 * KIB;
		TRY_ALLOC(stream.next_out = buffer_extend(ret, stream.avail_out));
		status = lzma_code(&stream, LZMA_FINISH);
		ret->size = stream.total_out;
	}
	TRY_ALLOC(status != LZMA_MEM_ERROR);
	return status == LZMA_STREAM_END ? NULL : damaged(binary, section);
}

bool section_is_plt(const struct section *section)
{
	return section->type == SHT_PROGBITS &&
	       (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}
