sources += files(
  'function_index.c',
  'local_module.c',
  'symbolizer.c',
)
