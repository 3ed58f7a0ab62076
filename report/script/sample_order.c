#include "report/script/sample_order.h"

static void advance(const struct input *input, struct sample_source *source)
{
	source->has_sample = input_next_sample(input, &source->scan, &source->sample);
}

static void start(const struct input *input, struct sample_source *source,
		  enum scanned_blocks blocks, uint64_t columns)
{
	trace_scan_init(&source->scan, input->trace, TRACE_SAMPLES);
	source->scan.blocks = blocks;
	source->scan.wanted = columns;
	advance(input, source);
}

void sample_order_init(struct sample_order *order, const struct input *input, uint64_t columns)
{
	*order = (struct sample_order){ .input = input };
	start(input, &order->recorded, RECORDED_BLOCKS, columns);
	start(input, &order->added, ADDED_BLOCKS, columns);
}

void sample_order_deinit(struct sample_order *order)
{
	trace_scan_deinit(&order->recorded.scan);
	trace_scan_deinit(&order->added.scan);
}

static bool comes_before(const struct sample_source *a, const struct sample_source *b)
{
	if (!a->has_sample || !b->has_sample)
		return a->has_sample;
	return (COMPARE(a->scan.recording, b->scan.recording)
			?: COMPARE(a->sample.time_ns, b->sample.time_ns)) < 0;
}

struct sample_source *sample_order_next(struct sample_order *order)
{
	if (order->current)
		advance(order->input, order->current);
	order->current =
		comes_before(&order->added, &order->recorded) ? &order->added : &order->recorded;
	return order->current->has_sample ? order->current : NULL;
}

struct error *sample_order_check(struct sample_order *order)
{
	return error_first(trace_scan_check(&order->recorded.scan),
			   trace_scan_check(&order->added.scan));
}
