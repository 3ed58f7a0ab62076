sources += files(
  'kernel_records.c',
  'sleepers.c',
  'spe.c',
  'spe_meaning.c',
  'spe_packets.c',
  'stored.c',
  'trace_rows.c',
  'unwind_again.c',
  'wait_reports.c',
)
