sources += files(
  'debug_info.c',
  'go_lines.c',
  'line_table.c',
  'scopes.c',
  'source.c',
  'split.c',
  'unit.c',
  'unit_index.c',
)
