sources += files(
  'choice_warnings.c',
  'heap_warnings.c',
  'data_warnings.c',
  'list.c',
  'name_warnings.c',
  'runtime_advice.c',
  'stack_warnings.c',
  'warnings.c',
)
