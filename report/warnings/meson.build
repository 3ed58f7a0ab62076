sources += files(
  'list.c',
  'name_warnings.c',
  'stack_warnings.c',
  'warnings.c',
)
