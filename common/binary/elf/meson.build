sources += files(
  'archive.c',
  'binary.c',
  'build_cache.c',
  'debuginfod.c',
  'eh_frame.c',
  'go_module.c',
  'headers.c',
  'image.c',
  'kallsyms.c',
  'kallsyms_cache.c',
  'kcore.c',
  'kernel_identity.c',
  'loaded_image.c',
  'locator.c',
  'locator_options.c',
  'open.c',
  'plt.c',
  'search.c',
  'section.c',
  'sectionless.c',
  'shared_code.c',
  'source_paths.c',
  'symbol_list.c',
  'symtab.c',
  'unwind_ranges.c',
)

# libdw loads zlib and liblzma anyway, so they add nothing to start-up.
dependencies += [
  dependency('liblzma', static: static),
  dependency('zlib', static: static),
]

# Linked statically where that is possible, so that it adds nothing to start-up.
libdeflate = dependency('libdeflate', required: get_option('libdeflate'), static: true)
config.set10('HAVE_LIBDEFLATE', libdeflate.found())
dependencies += libdeflate

# Only its header is needed here: the library is loaded on request.
debuginfod = dependency('libdebuginfod', required: get_option('debuginfod').disable_auto_if(static))
config.set10('HAVE_DEBUGINFOD', debuginfod.found())
if debuginfod.found()
  dependencies += [
    debuginfod.partial_dependency(compile_args: true),
    cc.find_library('dl', required: false),
  ]
endif
