sources += files(
  'jit_table.c',
)
