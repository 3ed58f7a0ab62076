sources += files(
  'kernel_records.c',
  'stored.c',
  'trace_rows.c',
  'unwind_again.c',
)
