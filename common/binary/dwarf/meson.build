sources += files(
  'debug_info.c',
  'line_table.c',
  'scopes.c',
  'source.c',
  'split.c',
  'unit.c',
  'unit_index.c',
)
