/*
 * The spelling in which pmrec hands a resolved event to the region library:
 *
 *	attr/type=4,config=0x3c,flags=0x60,name=r003c%3Au/
 *
 * Programs link old copies of the library, so terms are only ever added, and only written when
 * they are not zero.
 */
#include <ctype.h>
#include <inttypes.h>

#include "record/grammar/terms.h"

/* The attr's word of flags, and those in it that a spelling can set. */
#define FLAGS_OFFSET (offsetof(struct perf_attr, read_format) + sizeof(uint64_t))

static uint64_t flags_of(const struct perf_attr *attr)
{
	uint64_t flags;
	memcpy(&flags, (const char *)attr + FLAGS_OFFSET, sizeof(flags));
	return flags;
}

static uint64_t spelled_flags(void)
{
	return flags_of(&(struct perf_attr){ .pinned = 1,
					     .exclusive = 1,
					     .exclude_user = 1,
					     .exclude_kernel = 1,
					     .exclude_hv = 1,
					     .exclude_idle = 1,
					     .exclude_host = 1,
					     .exclude_guest = 1,
					     .precise_ip = 3 });
}

static void put_number(struct buffer *out, const char *key, uint64_t value)
{
	if (value)
		buffer_printf(out, ",%s=%#" PRIx64, key, value);
}

static void put_text(struct buffer *out, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	buffer_printf(out, ",%s=", key);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if ((*c < 0x80 && isalnum(*c)) || strchr("._-", *c))
			buffer_put_u8(out, *c);
		else
			buffer_printf(out, "%%%02X", *c);
	}
}

void event_spell_encoded(const struct event *event, struct buffer *out)
{
	const struct perf_attr *attr = &event->attr;
	buffer_printf(out, ENCODED_PMU "/type=%" PRIu32, attr->type);
	put_number(out, "config", attr->config);
	put_number(out, "config1", event->probe_path ? 0 : attr->config1);
	put_number(out, "config2", attr->config2);
	put_number(out, "config3", attr->config3);
	put_number(out, "config4", attr->config4);
	put_number(out, "bp_type", attr->bp_type);
	put_number(out, "flags", flags_of(attr) & spelled_flags());
	put_text(out, "path", event->probe_path);
	put_text(out, "name", event->typed);
	buffer_put_u8(out, '/');
}

static struct error *read_text(const struct lookup *lookup, const struct term *term,
			       const char **ret)
{
	const char *in = term->value.text ? term->value.text : "";
	char *out = arena_strdup(&lookup->list->storage, in);
	TRY_ALLOC(*ret = out);
	while (*in) {
		if (in[0] == '%' && isxdigit((unsigned char)in[1]) &&
		    isxdigit((unsigned char)in[2])) {
			*out++ = (char)strtoul((char[]){ in[1], in[2], 0 }, NULL, 16);
			in += 3;
		} else {
			*out++ = *in++;
		}
	}
	*out = 0;
	return NULL;
}

static struct error *read_term(const struct lookup *lookup, const struct term *term,
			       struct event *event)
{
	const char *key = term->key.text;
	if (strcmp(key, "name") == 0)
		return read_text(lookup, term, &event->typed);
	if (strcmp(key, "path") == 0)
		return read_text(lookup, term, &event->probe_path);

	uint64_t value;
	TRY(term_number(lookup->source, term, &value));
	if (strcmp(key, "type") == 0 && value <= UINT32_MAX)
		event->attr.type = (uint32_t)value;
	else if (strcmp(key, "bp_type") == 0 && value <= UINT32_MAX)
		event->attr.bp_type = (uint32_t)value;
	else if (strcmp(key, "flags") == 0 && !(value & ~spelled_flags()))
		memcpy((char *)&event->attr + FLAGS_OFFSET, &value, sizeof(value));
	else if (text_starts_with(key, "config") && term_is_common(key))
		*attr_config_word(&event->attr, key[6] ? key[6] - '0' : 0) = value;
	else
		return syntax_error(lookup->source, term->key.at,
				    "this version of pmrec does not know that term or value");
	return NULL;
}

struct error *lookup_encoded(const struct lookup *lookup)
{
	const struct term_list *terms = &lookup->spelling->terms;
	struct event decoded = { .typed = lookup->spelling->whole.text };
	for (size_t i = 0; i < terms->count; i++)
		TRY(read_term(lookup, &terms->items[i], &decoded));

	struct event *event;
	TRY(lookup_add_event(lookup, pmu_set_find_for_attr(&lookup->list->pmus, &decoded.attr),
			     &event));
	event->typed = decoded.typed;
	event->stem = NULL;
	event->attr = decoded.attr;
	event->attr.size = sizeof(event->attr);
	event->probe_path = decoded.probe_path;
	if (event->probe_path)
		event->attr.config1 = (uintptr_t)event->probe_path;
	event->has_privilege_modifier = event->attr.exclude_user || event->attr.exclude_kernel;
	return NULL;
}
