sources += files(
  'filter.c',
  'input.c',
  'threads.c',
  'time_range.c',
  'whole_waits.c',
)
