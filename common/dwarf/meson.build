sources += files(
  'debug_info.c',
  'line_table.c',
  'scopes.c',
  'split.c',
  'unit.c',
)
