#include "report/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

/* Added to the window's size, it asks for a gzip header. */
#define GZIP_WRAPPER 16
#define DEFAULT_MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	FILE *out;
};

static void compress_pending(struct gzip *gzip, int flush)
{
	do {
		uint8_t block[16 * KIB];
		gzip->stream.next_out = block;
		gzip->stream.avail_out = sizeof(block);
		deflate(&gzip->stream, flush);
		fwrite(block, 1, sizeof(block) - gzip->stream.avail_out, gzip->out);
	} while (gzip->stream.avail_out == 0);
}

static ssize_t gzip_write(void *cookie, const char *data, size_t size)
{
	struct gzip *gzip = cookie;
	for (size_t done = 0; done < size; done += MIB) {
		gzip->stream.next_in = (const uint8_t *)data + done;
		gzip->stream.avail_in = MIN(size - done, MIB);
		compress_pending(gzip, Z_NO_FLUSH);
	}
	return size;
}

static int gzip_close(void *cookie)
{
	AUTO_FREE struct gzip *gzip = cookie;
	compress_pending(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	return 0;
}

struct error *gzip_open(FILE *out, FILE **ret)
{
	AUTO_FREE struct gzip *gzip = calloc(1, sizeof(*gzip));
	TRY_ALLOC(gzip);
	gzip->out = out;
	TRY_ALLOC(deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			       MAX_WBITS + GZIP_WRAPPER, DEFAULT_MEMORY_LEVEL,
			       Z_DEFAULT_STRATEGY) == Z_OK);
	*ret = fopencookie(gzip, "w",
			   (cookie_io_functions_t){ .write = gzip_write, .close = gzip_close });
	if (!*ret) {
		deflateEnd(&gzip->stream);
		return error_no_memory();
	}
	gzip = NULL;
	return NULL;
}
