sources += files(
  'build_options.c',
  'csv.c',
  'digits.c',
  'escape.c',
  'json.c',
  'message.c',
  'moment.c',
  'name_fold.c',
  'options.c',
  'table.c',
  'terminal.c',
)
