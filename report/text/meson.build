sources += files(
  'data_rows.c',
  'duration_output.c',
  'header.c',
  'view_table.c',
)
