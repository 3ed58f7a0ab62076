#include "report/profile/layout.h"

#include <inttypes.h>

static struct error *add_graph_word(struct graph_choice *choice, const char *word)
{
	/* Three runs, each in the order of its enum. `function` is what pmrec does anyway. */
	static const char *const words[] = { "none",	"caller", "callee",   "graph",
					     "fractal", "flat",	  "folded",   "percent",
					     "period",	"count",  "function", NULL };
	enum {
		FIRST_STYLE = TREE_CALLEE + 1,
		FIRST_VALUE = FIRST_STYLE + GRAPH_FOLDED + 1
	};
	double number;
	if (text_to_double(word, &number) && number >= 0) {
		choice->number_count = MIN(choice->number_count + 1, ARRAY_SIZE(choice->numbers));
		choice->numbers[choice->number_count - 1] = number;
		return NULL;
	}
	int index;
	TRY(text_choose(word, words, "order", &index));
	if (index < FIRST_STYLE) {
		choice->order = index;
		choice->has_order = true;
	} else if (index < FIRST_VALUE) {
		choice->style = index - FIRST_STYLE;
	} else if (index - FIRST_VALUE <= GRAPH_COUNT) {
		choice->value = index - FIRST_VALUE;
	}
	return NULL;
}

struct error *graph_choice_parse(struct graph_choice *choice, const char *text)
{
	choice->order = TREE_CALLER;
	AUTO_FREE char *copy = strdup(text ?: "function");
	TRY_ALLOC(copy);
	for (char *rest = copy; rest;)
		TRY(add_graph_word(choice, strsep(&rest, ",")));
	return NULL;
}

struct short_text graph_value_text(const struct graph_choice *choice, uint64_t samples,
				   uint64_t period, uint64_t whole)
{
	struct short_text value;
	if (choice->value == GRAPH_PERCENT)
		snprintf(value.text, sizeof(value.text), "%.2f%%", percent_of(period, whole));
	else
		snprintf(value.text, sizeof(value.text), "%" PRIu64,
			 choice->value == GRAPH_COUNT ? samples : period);
	return value;
}

struct column_chooser {
	struct report_layout *layout;
	struct sort_keys *keys;
	/* The names of the keys so far. */
	struct buffer key_list;
	/* The numbers that were named, a BIT() for each. */
	unsigned int named;
	bool has_order;
};

static void column_chooser_deinit(struct column_chooser *chooser)
{
	buffer_deinit(&chooser->key_list);
}

static enum report_field field_named(const char *word)
{
	static const char *const names[] = { "overhead_children", "overhead", "sample", "period" };
	enum report_field field = 0;
	while (field < FIELD_FIRST_KEY && strcmp(word, names[field]) != 0)
		field++;
	return strcmp(word, "samples") == 0 ? FIELD_SAMPLES : field;
}

static void add_column(struct report_layout *layout, enum report_field field)
{
	for (size_t i = 0; i < layout->column_count; i++) {
		if (layout->columns[i] == field)
			return;
	}
	layout->columns[layout->column_count++] = field;
}

/* Gives the field of a word, which may be a new sort key. */
static struct error *take_word(struct column_chooser *chooser, const char *word,
			       enum report_field *ret)
{
	*ret = field_named(word);
	if (*ret != FIELD_FIRST_KEY) {
		chooser->named |= BIT(*ret);
		return NULL;
	}
	buffer_printf(&chooser->key_list, "%s%s", chooser->key_list.size ? "," : "", word);
	TRY(buffer_check(&chooser->key_list));
	TRY(sort_keys_parse(buffer_text(&chooser->key_list), chooser->keys));
	*ret += chooser->keys->count - 1;
	return NULL;
}

/* As in perf, rows are ordered by the first of the fields, or else the first number in --sort. */
static void choose_order(struct column_chooser *chooser, enum report_field field)
{
	static const enum row_order orders[] = {
		[FIELD_TOTAL] = ROWS_HEAVIEST_FIRST,   [FIELD_SELF] = ROWS_BY_SELF,
		[FIELD_SAMPLES] = ROWS_BY_SAMPLES,     [FIELD_PERIOD] = ROWS_BY_SELF,
		[FIELD_FIRST_KEY] = ROWS_BY_FIRST_KEY,
	};
	if (!chooser->has_order)
		chooser->layout->order = orders[MIN(field, FIELD_FIRST_KEY)];
	chooser->has_order = true;
}

static struct error *take_list(struct column_chooser *chooser, const char *list, bool sets_columns)
{
	if (!list)
		return NULL;
	bool is_addition = *list == '+';
	AUTO_FREE char *copy = strdup(list + is_addition);
	TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		enum report_field field;
		TRY(take_word(chooser, text_trim(strsep(&rest, ",")), &field));
		if (sets_columns)
			add_column(chooser->layout, field);
		if (sets_columns || (field < FIELD_FIRST_KEY && !is_addition))
			choose_order(chooser, field);
	}
	return NULL;
}

struct error *layout_choose_columns(struct report_layout *layout, const char *sort,
				    const char *default_keys, bool *children, struct sort_keys *ret)
{
	*ret = (struct sort_keys){ 0 };
	AUTO(column_chooser_deinit)
	struct column_chooser chooser = { .layout = layout, .keys = ret };
	bool has_own_columns = layout->fields && *layout->fields != '+';
	if (has_own_columns)
		TRY(take_list(&chooser, layout->fields, true));
	if (sort && *sort == '+')
		TRY(take_list(&chooser, default_keys, false));
	TRY(take_list(&chooser, sort, false));
	if (!ret->count && !has_own_columns)
		TRY(take_list(&chooser, default_keys, false));
	if (!has_own_columns)
		TRY(take_list(&chooser, layout->fields, false));

	layout->hierarchy &= ret->count != 0;
	*children |= (chooser.named & BIT(FIELD_TOTAL)) != 0;
	layout->shows_period |= (chooser.named & BIT(FIELD_PERIOD)) != 0;
	if (*children && !has_own_columns)
		add_column(layout, FIELD_TOTAL);
	if (!has_own_columns)
		add_column(layout, FIELD_SELF);
	if (layout->shows_samples || chooser.named & BIT(FIELD_SAMPLES))
		add_column(layout, FIELD_SAMPLES);
	if (layout->shows_period)
		add_column(layout, FIELD_PERIOD);
	for (size_t i = 0; i < ret->count; i++)
		add_column(layout, FIELD_FIRST_KEY + i);
	return NULL;
}
