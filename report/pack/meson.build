sources += files('pack.c', 'pack_lines.c', 'pack_symbols.c', 'packer.c')
