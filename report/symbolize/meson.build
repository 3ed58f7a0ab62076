sources += files(
  'accesses.c',
  'file_labels.c',
  'function_index.c',
  'local_module.c',
  'origin.c',
  'symbolizer.c',
  'vmlinux.c',
)
