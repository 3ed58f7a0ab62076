sources += files(
  'pack_accesses.c',
  'pack_lines.c',
  'pack_symbols.c',
  'packer.c',
)
