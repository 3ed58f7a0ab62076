sources += files(
  'debug_info.c',
  'entries.c',
  'go_lines.c',
  'layout.c',
  'line_table.c',
  'scopes.c',
  'source.c',
  'split.c',
  'types.c',
  'unit.c',
  'unit_index.c',
  'variables.c',
)
