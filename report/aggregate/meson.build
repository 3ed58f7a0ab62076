sources += files(
  'call_tree.c',
  'data_source.c',
  'distribution.c',
  'duration_table.c',
  'histogram.c',
  'live_bytes.c',
  'neighbours.c',
  'sort_key.c',
  'stack_walker.c',
  'sum_names.c',
  'sums.c',
  'wait_keys.c',
)
