#include "common/binary/instructions/x86_decoder.h"

#if HAVE_ZYDIS
#include "common/base/library.h"

struct x86_decoder {
	ZydisDecoder zydis;
	typeof(ZydisDecoderDecodeFull) *decode;
	typeof(ZydisRegisterGetLargestEnclosing) *enclosing;
};

struct error *x86_decoder_create(enum arch arch, struct x86_decoder **ret)
{
	AUTO_DESTROY(x86_decoder) struct x86_decoder *decoder = calloc(1, sizeof(*decoder));
	TRY_ALLOC(decoder);
	/* Its structs change between minor versions, so only the header's version will do. */
	char name[sizeof("libZydis.so.65535.65535")];
	snprintf(name, sizeof(name), "libZydis.so.%u.%u",
		 (uint16_t)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
		 (uint16_t)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	typeof(ZydisDecoderInit) *init;
	TRY(LIBRARY_LOAD(name, "libzydis4", { "ZydisDecoderInit", &init },
			 { "ZydisDecoderDecodeFull", &decoder->decode },
			 { "ZydisRegisterGetLargestEnclosing", &decoder->enclosing }, ));
	if (arch == ARCH_X86_64)
		init(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		init(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	*ret = take_ptr(&decoder);
	return NULL;
}

void x86_decoder_destroy(struct x86_decoder *decoder)
{
	free(decoder);
}

bool x86_decode(const struct x86_decoder *decoder, struct span code, struct x86_instruction *ret)
{
	return code.size && ZYAN_SUCCESS(decoder->decode(&decoder->zydis, code.data, code.size,
							 &ret->form, ret->operands));
}

ZydisRegister x86_whole_register(const struct x86_decoder *decoder, ZydisRegister part)
{
	return decoder->enclosing(decoder->zydis.machine_mode, part);
}
#else
struct error *x86_decoder_create(UNUSED enum arch arch, UNUSED struct x86_decoder **ret)
{
	return error_new("this pmrec was built without Zydis, which decodes x86 instructions\n"
			 "install libzydis-dev, and build it again");
}

void x86_decoder_destroy(UNUSED struct x86_decoder *decoder)
{
}
#endif
