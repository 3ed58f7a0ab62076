# Only its header is needed here: the library is loaded when an instruction is to be decoded.
zydis = get_option('zydis').require(not static, error_message: 'it is loaded at run time')
have_zydis = cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull', required: zydis)
config.set10('HAVE_ZYDIS', have_zydis)
sources += files('arm64_operation.c', 'routine.c', 'x86_decoder.c', 'x86_operation.c')
if have_zydis
  dependencies += cc.find_library('dl', required: false)
endif
