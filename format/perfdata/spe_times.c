#include "format/perfdata/spe_times.h"

#include "format/perfdata/stream.h"

struct error *spe_times_collect(const struct spe_source *source, const struct file_view *view,
				struct span records, u64_vector *ret)
{
	AUTO_PERFDATA_STREAM struct perfdata_stream stream;
	perfdata_stream_init(&stream, records);
	for (struct perfdata_record record; perfdata_stream_next(&stream, &record);) {
		if (record.type != PERFDATA_AUXTRACE)
			continue;
		TRY_ALLOC(vector_push(ret, spe_source_first_time(source, record.payload)));
		if (view)
			file_view_release(view, record.payload);
	}
	for (size_t i = ret->count; i-- > 1;)
		ret->items[i - 1] = MIN(ret->items[i - 1], ret->items[i]);
	return perfdata_stream_check(&stream);
}
