sources += files(
  'builtin_models.c',
  'catalog.c',
  'named_symbols.c',
  'names.c',
  'tracepoint.c',
  'uprobe.c',
  'vendor.c',
  'vendor_json.c',
  'vendor_metrics.c',
)
dependencies += dependency('jansson', static: static)

# libpfm4 is loaded when it is needed, which a static program cannot do.
libpfm = get_option('libpfm').require(not static, error_message: 'it is loaded at run time')
have_libpfm = cc.has_header('perfmon/pfmlib_perf_event.h', required: libpfm)
config.set10('HAVE_LIBPFM', have_libpfm)
if have_libpfm
  sources += files('pfm.c')
  dependencies += cc.find_library('dl', required: false)
else
  sources += files('pfm_absent.c')
endif
