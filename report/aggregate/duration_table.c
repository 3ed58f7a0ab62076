#include "report/aggregate/duration_table.h"

#include "report/aggregate/sum_names.h"

static void rows_deinit(duration_row_vector *rows)
{
	vector_for_each(row, rows)
		distribution_deinit(&row->distribution);
	vector_deinit(rows);
}

void duration_table_deinit(struct duration_table *table)
{
	rows_deinit(&table->rows);
	rows_deinit(&table->parts);
	sums_deinit(&table->sums);
	intern_table_deinit(&table->sum_keys);
	intern_table_deinit(&table->values);
}

static void offer_as_longest(struct duration_row *row, struct duration duration)
{
	for (size_t i = 0; i < LONGEST_PER_ROW; i++) {
		struct duration held = row->longest[i];
		if (duration.length_ns > held.length_ns) {
			row->longest[i] = duration;
			duration = held;
		}
	}
}

struct error *duration_table_add(struct duration_table *table, const struct sum_key *key,
				 const struct duration *duration)
{
	uint32_t id;
	TRY_ALLOC(intern(&table->sum_keys, span_of(key, sizeof(*key)), &id));
	if (id == table->parts.count)
		TRY_ALLOC(vector_push(&table->sums.all, (struct sum){ .key = *key }) &&
			  vector_add(&table->parts));
	struct duration_row *part = &table->parts.items[id];
	offer_as_longest(part, *duration);
	table->count += duration->count;
	table->total_ns += duration->total_ns;
	if (duration->is_untimed) {
		part->untimed += duration->count;
		return NULL;
	}
	return distribution_add(&part->distribution, duration->length_ns, duration->count,
				duration->total_ns);
}

/* Gives the id of each key's value. */
static struct error *spell_values(struct duration_table *table, const struct input *input,
				  const struct sum *sum, uint32_t *ret)
{
	struct call call = *sum_charged_call(input, &sum->key);
	if (input->options->inlines != INLINE_ALWAYS)
		call.function = input->symbolizer->frames.items[call.frame].function;
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < table->keys.count; i++) {
		enum sort_key key = table->keys.items[i];
		buffer_clear(&text);
		if (sort_key_is_place(key))
			sort_key_put_place(key, input->symbolizer, &call, &text);
		else
			sort_key_put_context(&table->keys, i, input->symbolizer, &table->sums, sum,
					     &text);
		TRY(buffer_check(&text));
		TRY_ALLOC(intern(&table->values, buffer_span(&text), &ret[i]));
	}
	return NULL;
}

static int compare_totals(const void *left, const void *right)
{
	const struct duration_row *a = left, *b = right;
	return COMPARE(b->distribution.total_ns, a->distribution.total_ns)
		       ?: sort_values_compare(a->values, b->values);
}

static int compare_first_values(const void *left, const void *right)
{
	const struct duration_row *a = left, *b = right;
	return strverscmp(a->values[0], b->values[0]) ?: compare_totals(left, right);
}

struct error *duration_table_finish(struct duration_table *table, struct input *input)
{
	TRY(sums_resolve(&table->sums, input, sort_keys_need_callers(&table->keys),
			 input->options->inlines == INLINE_ALWAYS
				 ? NAME_INLINES
				 : sort_keys_detail(&table->keys)));
	AUTO_INTERN_TABLE struct intern_table rows_by_values = { 0 };
	for (size_t id = 0; id < table->parts.count; id++) {
		uint32_t values[MAX_SORT_KEYS] = { 0 }, index;
		TRY(spell_values(table, input, &table->sums.all.items[id], values));
		TRY_ALLOC(intern(&rows_by_values, span_of(values, sizeof(values)), &index) &&
			  vector_resize(&table->rows, rows_by_values.keys.count));
		struct duration_row *row = &table->rows.items[index],
				    *part = &table->parts.items[id];
		for (size_t i = 0; i < table->keys.count; i++)
			row->values[i] = intern_text(&table->values, values[i]);
		for (size_t i = 0; i < LONGEST_PER_ROW; i++)
			offer_as_longest(row, part->longest[i]);
		row->untimed += part->untimed;
		TRY(distribution_merge(&row->distribution, &part->distribution));
		distribution_deinit(&part->distribution);
	}
	vector_sort(&table->rows,
		    table->keys.items[0] == SORT_TIME ? compare_first_values : compare_totals);
	return NULL;
}
