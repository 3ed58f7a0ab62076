#include "report/store/stored_frame.h"

#include "format/trace/trace.h"
#include "report/store/row_binary.h"

/* A nested column is an array for each of its members. */
static void put_calls(struct source_chain lines, struct buffer *out)
{
	buffer_put_varint(out, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		row_put_text(out, lines.frames[i].function);
	buffer_put_varint(out, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		row_put_text(out, lines.frames[i].file);
	buffer_put_varint(out, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		buffer_put_u32(out, lines.frames[i].line);
	buffer_put_varint(out, lines.count);
	for (size_t i = 0; i < lines.count; i++)
		buffer_put_u32(out, lines.frames[i].first_line);
}

void stored_frame_put(const struct stored_frame *frame, struct buffer *out)
{
	const struct trace_module *module = &frame->module;
	buffer_put_u8(out, frame->lines.count != 0);
	buffer_put_u8(out, module->kind);
	buffer_put_u8(out, module->flags);
	row_put_text(out, module->path);
	row_put_text(out, module->name);
	buffer_put_u8(out, module->identity.kind);
	row_put_string(out, span_of(module->identity.bytes, module->identity.size));
	row_put_string(out, module->layout);
	buffer_put_u8(out, frame->flags);
	buffer_put_u64(out, frame->address);
	row_put_text(out, frame->symbol.name);
	buffer_put_u64(out, frame->symbol.offset);
	buffer_put_u64(out, frame->symbol.size);
	put_calls(frame->lines, out);
}

static struct error *read_calls(struct cursor *cur, struct arena *storage, struct source_chain *ret)
{
	size_t count = row_array_length(cur);
	struct source_frame *calls = count ? arena_alloc(storage, count * sizeof(*calls)) : NULL;
	TRY_ALLOC(calls || !count);
	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(calls[i].function = row_text(cur, storage));
	cur->failed |= row_array_length(cur) != count;
	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(calls[i].file = row_text(cur, storage));
	cur->failed |= row_array_length(cur) != count;
	for (size_t i = 0; i < count; i++)
		calls[i].line = cursor_u32(cur);
	cur->failed |= row_array_length(cur) != count;
	for (size_t i = 0; i < count; i++)
		calls[i].first_line = cursor_u32(cur);
	*ret = (struct source_chain){ calls, count };
	return NULL;
}

struct error *stored_frame_read(struct cursor *cur, struct arena *storage, struct stored_frame *ret)
{
	*ret = (struct stored_frame){ 0 };
	struct trace_module *module = &ret->module;
	cursor_u8(cur);
	module->kind = cursor_u8(cur);
	module->flags = cursor_u8(cur);
	TRY_ALLOC((module->path = row_text(cur, storage)) &&
		  (module->name = row_text(cur, storage)));
	enum identity_kind identity_kind = cursor_u8(cur);
	module->identity = identity_of(identity_kind, row_string(cur));
	module->layout = row_string(cur);
	TRY_ALLOC(module->layout.data = (const uint8_t *)arena_copy(storage, module->layout));
	ret->flags = cursor_u8(cur);
	ret->address = cursor_u64(cur);
	TRY_ALLOC(ret->symbol.name = row_text(cur, storage));
	ret->symbol.offset = cursor_u64(cur);
	ret->symbol.size = cursor_u64(cur);
	return read_calls(cur, storage, &ret->lines);
}

bool stored_frame_has_fixed_address(const struct stored_frame *frame)
{
	if (frame->module.identity.kind == IDENTITY_NONE)
		return false;
	return module_has_file_offsets(&frame->module) ||
	       (frame->module.kind == MODULE_KERNEL && frame->symbol.offset);
}
