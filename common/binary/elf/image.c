#include "common/binary/elf/image.h"

#include "common/base/buffer.h"
#include "common/base/parallel.h"
#include "common/binary/elf/section.h"

struct layout {
	const struct binary *binary;
	const struct image_part *parts;
	struct image *image;
	uint64_t offsets[IMAGE_MAX_PARTS];
	struct buffer headers;
	struct buffer names;
	uint16_t header_count;
};

static void layout_deinit(struct layout *layout)
{
	buffer_deinit(&layout->headers);
	buffer_deinit(&layout->names);
}

/* Reserves room at the end of the image, and returns its offset. */
static uint64_t reserve(struct image *image, size_t size)
{
	uint64_t offset = image->size;
	image->size = align_up(offset + size + IMAGE_PADDING, 16);
	return offset;
}

static void add_header(struct layout *layout, const char *name, Elf64_Shdr wide)
{
	wide.sh_name = layout->names.size;
	buffer_put_string(&layout->names, name);
	Elf32_Shdr narrow = { wide.sh_name, wide.sh_type, .sh_addr = wide.sh_addr,
			      .sh_offset = wide.sh_offset, .sh_size = wide.sh_size };
	if (layout->binary->is_64_bit)
		buffer_put(&layout->headers, &wide, sizeof(wide));
	else
		buffer_put(&layout->headers, &narrow, sizeof(narrow));
	layout->header_count++;
}

static struct error *place_part(struct layout *layout, size_t index)
{
	const struct image_part *part = &layout->parts[index];
	size_t size = part->bytes.size;
	if (part->section)
		TRY(section_measure(layout->binary, part->section, &size));
	if (!size)
		return NULL;
	layout->image->contents[index] = span_of(part->bytes.data, size);
	/* Borrowed bytes get a stand-in, which image_open() replaces. */
	if (!part->section)
		size = 1;
	layout->offsets[index] = reserve(layout->image, size);
	add_header(layout, part->name,
		   (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
				 .sh_addr = part->section ? part->section->elf_vaddr : 0,
				 .sh_offset = layout->offsets[index],
				 .sh_size = size });
	return NULL;
}

static struct error *fill_part(void *context, size_t index, UNUSED unsigned int worker)
{
	struct layout *layout = context;
	const struct image_part *part = &layout->parts[index];
	struct span *contents = &layout->image->contents[index];
	uint8_t *place = layout->image->data + layout->offsets[index];
	if (!part->section)
		return NULL;
	contents->data = place;
	return section_read(layout->binary, part->section, contents->size, place);
}

#define FILE_HEADER(bits, layout, headers_offset)                                                \
	(Elf##bits##_Ehdr)                                                                       \
	{                                                                                        \
		{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB, EV_CURRENT }, \
			.e_type = ET_DYN, .e_machine = (layout)->binary->elf_machine,            \
			.e_version = EV_CURRENT, .e_shoff = (headers_offset),                    \
			.e_ehsize = sizeof(Elf##bits##_Ehdr),                                    \
			.e_shentsize = sizeof(Elf##bits##_Shdr),                                 \
			.e_shnum = (layout)->header_count,                                       \
			.e_shstrndx = (layout)->header_count - 1                                 \
	}

/* Allocates the image, and writes everything but the parts. */
static struct error *write_headers(struct layout *layout)
{
	struct image *image = layout->image;
	size_t names_size = layout->names.size + sizeof(".shstrtab");
	uint64_t names_offset = reserve(image, names_size);
	add_header(layout, ".shstrtab",
		   (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				 .sh_offset = names_offset,
				 .sh_size = names_size });
	uint64_t headers_offset = reserve(image, layout->headers.size);
	TRY(buffer_check(&layout->names));
	TRY(buffer_check(&layout->headers));

	TRY_ALLOC(image->data = calloc(1, image->size));
	memcpy(image->data + names_offset, layout->names.data, names_size);
	memcpy(image->data + headers_offset, layout->headers.data, layout->headers.size);
	if (layout->binary->is_64_bit)
		*(Elf64_Ehdr *)image->data = FILE_HEADER(64, layout, headers_offset);
	else
		*(Elf32_Ehdr *)image->data = FILE_HEADER(32, layout, headers_offset);
	return NULL;
}

struct error *image_init(struct image *image, const struct binary *binary,
			 const struct image_part *parts, size_t count, unsigned int workers)
{
	*image = (struct image){ 0 };
	AUTO_IMAGE struct image made = { 0 };
	AUTO(layout_deinit) struct layout layout = { binary, parts, .image = &made };
	reserve(&made, sizeof(Elf64_Ehdr));
	add_header(&layout, "", (Elf64_Shdr){ 0 });
	for (size_t i = 0; i < count; i++)
		TRY(place_part(&layout, i));
	TRY(write_headers(&layout));
	TRY(parallel_for(count, made.size > MIB ? workers : 1, fill_part, &layout));
	*image = made;
	made.data = NULL;
	return NULL;
}

void image_deinit(struct image *image)
{
	free(image->data);
	*image = (struct image){ 0 };
}

static bool point_at(Elf_Data *data, struct span contents)
{
	if (data) {
		data->d_buf = (void *)contents.data;
		data->d_size = contents.size;
	}
	return data;
}

Elf *image_open(const struct image *image)
{
	AUTO_ELF Elf *elf = image->data ? elf_memory((char *)image->data, image->size) : NULL;
	Elf_Scn *section = NULL;
	for (size_t i = 0; elf && i < IMAGE_MAX_PARTS; i++) {
		if (!image->contents[i].size)
			continue;
		/* Which of the two libdw reads depends on its version. */
		section = elf_nextscn(elf, section);
		if (!point_at(elf_getdata(section, NULL), image->contents[i]) ||
		    !point_at(elf_rawdata(section, NULL), image->contents[i]))
			return NULL;
	}
	return take_ptr(&elf);
}
