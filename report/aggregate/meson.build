sources += files(
  'call_tree.c',
  'data_source.c',
  'doubts.c',
  'filter.c',
  'histogram.c',
  'input.c',
  'name_doubts.c',
  'sort_key.c',
  'sums.c',
  'time_range.c',
)
