sources += files(
  'csv.c',
  'digits.c',
  'escape.c',
  'json.c',
  'message.c',
  'options.c',
  'table.c',
  'terminal.c',
)
