#include "format/trace/metric_definitions.h"

void metric_definition_put(const struct metric_definition *definition, struct buffer *out)
{
	const char *fields[] = { definition->name, definition->unit, definition->sampler,
				 definition->formula };
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		buffer_put_string(out, fields[i]);
}

/* NULL if no whole field is left. */
static const char *take_field(struct span *rest)
{
	const uint8_t *start = rest->data, *end = rest->size ? memchr(start, 0, rest->size) : NULL;
	if (end)
		*rest = span_of(end + 1, rest->size - (end + 1 - start));
	return end ? (const char *)start : NULL;
}

struct error *metric_definitions_read(struct span property, metric_definition_vector *ret)
{
	while (property.size) {
		struct metric_definition definition;
		definition.name = take_field(&property);
		definition.unit = take_field(&property);
		definition.sampler = take_field(&property);
		definition.formula = take_field(&property);
		if (!definition.formula || ret->count == METRIC_DEFINITION_LIMIT ||
		    strlen(definition.formula) > METRIC_FORMULA_SIZE_LIMIT)
			return error_new("the trace's list of metrics is damaged");
		TRY_ALLOC(vector_push(ret, definition));
	}
	return NULL;
}
