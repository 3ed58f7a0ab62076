sources += files(
  'batches.c',
  'copier.c',
  'drain.c',
  'queue.c',
  'ring_set.c',
  'stack_odds.c',
)
