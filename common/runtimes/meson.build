sources += files(
  'jit_records.c',
  'jit_table.c',
  'jvm_counters.c',
  'jvm_request.c',
  'python_binary.c',
  'python_code.c',
  'python_layout.c',
  'python_reader.c',
)
