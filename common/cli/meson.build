sources += files(
  'csv.c',
  'escape.c',
  'json.c',
  'message.c',
  'options.c',
  'table.c',
  'terminal.c',
)
