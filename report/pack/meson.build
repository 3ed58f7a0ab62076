sources += files(
  'pack_lines.c',
  'pack_symbols.c',
  'packer.c',
)
