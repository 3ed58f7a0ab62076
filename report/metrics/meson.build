sources += files(
  'metric_output.c',
  'metric_table.c',
  'mixing.c',
)
