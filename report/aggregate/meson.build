sources += files(
  'call_tree.c',
  'data_source.c',
  'diff.c',
  'doubts.c',
  'filter.c',
  'histogram.c',
  'input.c',
  'name_doubts.c',
  'noise.c',
  'sort_key.c',
  'sums.c',
  'time_range.c',
)
