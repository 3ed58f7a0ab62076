sources += files(
  'aux_buffer.c',
  'ring.c',
)
