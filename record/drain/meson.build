sources += files(
  'batches.c',
  'capacity.c',
  'copier.c',
  'drain.c',
  'intake.c',
  'lanes.c',
  'queue.c',
  'ring_set.c',
  'stack_odds.c',
)
