sources += files(
  'filter.c',
  'input.c',
  'threads.c',
  'time_range.c',
)
