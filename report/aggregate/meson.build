sources += files(
  'call_tree.c',
  'data_source.c',
  'histogram.c',
  'sort_key.c',
  'stack_walker.c',
  'sums.c',
)
