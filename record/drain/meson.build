sources += files(
  'copier.c',
  'drain.c',
  'queue.c',
  'ring_set.c',
)
