sources += files(
  'kernel_records.c',
  'sleepers.c',
  'stored.c',
  'trace_rows.c',
  'unwind_again.c',
  'wait_reports.c',
)
