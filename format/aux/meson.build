sources += files(
  'call_stack.c',
  'coresight.c',
  'coresight_info.c',
  'coresight_sinks.c',
  'decoder.c',
  'decoding.c',
  'intel_pt.c',
  'itrace.c',
  'machine.c',
  'merge.c',
  'patches.c',
  'path.c',
  'places.c',
  'sampler.c',
  'step.c',
  'streams.c',
)

# Only its header is needed here: the library is loaded when a stream is to be decoded.
libipt = get_option('libipt').require(have_zydis, error_message: 'it needs Zydis too')
have_libipt = cc.has_header_symbol('intel-pt.h', 'ptev_ptwrite', required: libipt)
config.set10('HAVE_LIBIPT', have_libipt)
if have_libipt
  sources += files('pt_flow.c', 'pt_setup.c', 'x86_blocks.c')
endif

opencsd_option = get_option('opencsd').disable_auto_if(static)
opencsd = dependency('libopencsd', version: '>=1.2.1', required: opencsd_option)
config.set10('HAVE_OPENCSD', opencsd.found())
if opencsd.found()
  dependencies += opencsd.partial_dependency(compile_args: true, includes: true)
  sources += files('etm_check.c', 'etm_flow.c')
endif
