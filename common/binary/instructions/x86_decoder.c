#include "common/binary/instructions/x86_decoder.h"

#if HAVE_ZYDIS
#include <dlfcn.h>
#include <errno.h>

struct x86_decoder {
	void *library;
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
	errno = 0;
	void *library = decoder->library = dlopen(name, RTLD_LAZY | RTLD_NODELETE);
	/* It is dlerror() that sets errno. */
	if (!library && dlerror())
		TRY(error_if_errno_is_shortage(name));
	if (!library)
		return error_new("cannot load %s\ninstall libzydis, or Zydis 4", name);
	typeof(ZydisDecoderInit) *init = dlsym(library, "ZydisDecoderInit");
	decoder->decode = dlsym(library, "ZydisDecoderDecodeFull");
	decoder->enclosing = dlsym(library, "ZydisRegisterGetLargestEnclosing");
	if (!init || !decoder->decode || !decoder->enclosing)
		return error_new("%s lacks the functions of Zydis 4", name);
	if (arch == ARCH_X86_64)
		init(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		init(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	*ret = take_ptr(&decoder);
	return NULL;
}

void x86_decoder_destroy(struct x86_decoder *decoder)
{
	if (decoder && decoder->library)
		dlclose(decoder->library);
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
