#include "common/binary/dwarf/layout.h"

#define POINTER_BYTES 8
#define MOST_NAMES_JOINED 4
/* The members that one question may look at. Damaged types can branch without end. */
#define MOST_STEPS 100000

struct search {
	struct type_table *table;
	int steps_left;
};

static size_t members_of(struct search *search, struct data_type *type,
			 const struct type_member **ret)
{
	size_t count = type_members(search->table, type, ret);
	search->steps_left -= (int)MIN(count, MOST_STEPS);
	search->steps_left = MAX(search->steps_left, 0);
	return search->steps_left ? count : 0;
}

/* An array at the end, of no or one element, stands for however many were allocated. */
static bool is_open_ended(struct search *search, struct data_type *record)
{
	const struct type_member *members;
	size_t count = members_of(search, record, &members);
	const struct data_type *last = count ? members[count - 1].type : NULL;
	return last && last->kind == TYPE_ARRAY && last->size <= last->element->size;
}

static void wrap_into(struct type_place *place, struct data_type *element)
{
	int64_t size = (int64_t)element->size;
	uint64_t common = greatest_common_divisor(place->stride, size);
	*place = (struct type_place){ element, (place->offset % size + size) % size,
				      common == element->size ? 0 : common };
}

/*
 * A pointer may lead into an array, but an offset outside its object may as well be in a structure
 * around that or in data behind it. So it takes evidence: the pointer moves in whole objects.
 */
static bool enter_object(struct search *search, struct type_place *place)
{
	struct data_type *type = place->type;
	if (!type->size || is_open_ended(search, type))
		return place->offset >= 0;
	bool is_plain = type->kind == TYPE_SCALAR || type->kind == TYPE_POINTER;
	if (is_plain || (place->stride && place->stride % type->size == 0))
		wrap_into(place, type);
	return (uint64_t)place->offset < type->size;
}

static bool overlaps(const struct type_member *member, int64_t offset, uint64_t size)
{
	return offset < (int64_t)(member->offset + member->size) &&
	       (int64_t)member->offset < offset + (int64_t)size;
}

/* An empty base class, or the padding at a base's end, shares its bytes with other members. */
static bool has_data_at(struct search *search, const struct type_member *member, int64_t offset,
			uint64_t size, int depth)
{
	if (!overlaps(member, offset, size) || depth > TYPES_MAX_NESTING)
		return false;
	if (member->type->kind != TYPE_RECORD)
		return true;
	const struct type_member *members;
	for (size_t i = 0, count = members_of(search, member->type, &members); i < count; i++) {
		if (has_data_at(search, &members[i], offset - (int64_t)member->offset, size,
				depth + 1))
			return true;
	}
	return false;
}

struct touched {
	const struct type_member *members[MOST_NAMES_JOINED];
	size_t count;
};

/* Of a union's members, one that holds the whole access rules out those that do not. */
static struct touched find_touched(struct search *search, const struct type_place *place,
				   uint64_t size)
{
	struct touched all = { 0 }, holding = { 0 };
	const struct type_member *members;
	size_t count = members_of(search, place->type, &members);
	for (size_t i = 0; i < count; i++) {
		const struct type_member *member = &members[i];
		int64_t inside = place->offset - (int64_t)member->offset;
		bool is_tail = i + 1 == count && inside >= 0 && is_open_ended(search, place->type);
		if (!is_tail && !has_data_at(search, member, place->offset, size, 0))
			continue;
		bool holds = is_tail || (inside >= 0 && inside + size <= member->size);
		bool is_bit_field = member->size < member->type->size;
		if (all.count++ < MOST_NAMES_JOINED)
			all.members[all.count - 1] = member;
		if (holds && !is_bit_field && holding.count++ < MOST_NAMES_JOINED)
			holding.members[holding.count - 1] = member;
	}
	return holding.count ? holding : all;
}

/* A union or base class that has no name goes by its first member's. */
static const char *name_of(struct search *search, const struct type_member *member)
{
	for (int depth = 0; !member->name && depth < TYPES_MAX_NESTING; depth++) {
		if (!members_of(search, member->type, &member))
			return "{...}";
	}
	return member->name ?: "{...}";
}

static void put_names(struct search *search, const struct touched *touched, const char *separator,
		      struct buffer *field)
{
	for (size_t i = 0; i < MIN(touched->count, MOST_NAMES_JOINED); i++) {
		buffer_printf(field, "%s%s", i ? "|" : separator,
			      name_of(search, touched->members[i]));
	}
	if (touched->count > MOST_NAMES_JOINED)
		buffer_put_text(field, "|...");
}

struct located layout_locate(struct type_table *table, struct type_place place, uint64_t size,
			     struct buffer *field)
{
	struct search search = { table, MOST_STEPS };
	struct located found = { 0 };
	if (!enter_object(&search, &place))
		return found;
	const char *separator = "";
	for (int depth = 0; depth < TYPES_MAX_NESTING; depth++) {
		if (place.type->kind == TYPE_ARRAY) {
			wrap_into(&place, place.type->element);
			separator = *separator ? "[]." : "";
			continue;
		}
		found.outer = found.outer ?: place.type;
		if (place.type->kind != TYPE_RECORD) {
			found.leaf = !place.offset && size == place.type->size ? place.type : NULL;
			break;
		}
		struct touched touched = find_touched(&search, &place, size);
		const struct type_member *member = touched.members[0];
		if (field && (touched.count > 1 || (member && member->name))) {
			put_names(&search, &touched, separator, field);
			separator = ".";
		}
		if (touched.count != 1 || place.offset < (int64_t)member->offset)
			break;
		place.type = member->type;
		place.offset -= (int64_t)member->offset;
		/* A member that is accessed as a whole, such as an atomic, is named as a whole. */
		if (member->name && !place.offset && !place.stride && size >= member->size &&
		    place.type->kind != TYPE_ARRAY)
			field = NULL;
	}
	/* An index that no array has accounted for could lead anywhere. */
	return place.stride ? (struct located){ 0 } : found;
}

struct data_type *layout_pointee(struct type_table *table, struct type_place place)
{
	struct data_type *leaf = layout_locate(table, place, POINTER_BYTES, NULL).leaf;
	return leaf && leaf->kind == TYPE_POINTER ? type_of_entry(table, &leaf->entry) : NULL;
}

static bool holds(struct search *search, struct type_place place, const struct data_type *inner,
		  int depth)
{
	if (!place.offset && types_are_same(place.type, inner))
		return true;
	if (depth > TYPES_MAX_NESTING)
		return false;
	if (place.type->kind == TYPE_ARRAY) {
		wrap_into(&place, place.type->element);
		return holds(search, place, inner, depth + 1);
	}
	const struct type_member *members;
	for (size_t i = 0, count = members_of(search, place.type, &members); i < count; i++) {
		struct type_place inside = { members[i].type,
					     place.offset - (int64_t)members[i].offset, 0 };
		bool is_inside = inside.offset >= 0 &&
				 ((uint64_t)inside.offset < members[i].size || !members[i].size);
		if (is_inside && holds(search, inside, inner, depth + 1))
			return true;
	}
	return false;
}

bool layout_holds(struct type_table *table, struct type_place place, const struct data_type *inner)
{
	struct search search = { table, MOST_STEPS };
	return enter_object(&search, &place) && holds(&search, place, inner, 0);
}
