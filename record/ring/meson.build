sources += files(
  'aux_buffer.c',
  'copier.c',
  'drain.c',
  'queue.c',
  'ring.c',
  'ring_set.c',
)
