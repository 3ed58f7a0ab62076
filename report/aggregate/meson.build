sources += files(
  'call_tree.c',
  'data_source.c',
  'histogram.c',
  'origin.c',
  'sort_key.c',
  'stack_walker.c',
  'sums.c',
)
