# The core of the grammar. It needs only libc and base_sources, so libpmrec is built from it too.
grammar_sources = files(
  'breakpoint.c',
  'cpu_list.c',
  'encoded.c',
  'event.c',
  'generic.c',
  'group.c',
  'lookup.c',
  'open.c',
  'parse.c',
  'pmu.c',
  'pmu_entries.c',
  'syntax.c',
  'terms.c',
)

sources += grammar_sources + files(
  'catalog.c',
  'cycles.c',
  'fallback.c',
  'feature.c',
  'list.c',
  'list_encode.c',
  'liveness.c',
  'machine.c',
  'names.c',
  'refusal.c',
  'settle.c',
  'tracepoint.c',
  'trial.c',
  'uprobe.c',
  'vendor.c',
  'vendor_json.c',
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
