sources += files(
  'jit_table.c',
  'python_binary.c',
  'python_code.c',
  'python_layout.c',
  'python_reader.c',
)
