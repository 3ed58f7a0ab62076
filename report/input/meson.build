sources += files(
  'filter.c',
  'input.c',
  'time_range.c',
)
