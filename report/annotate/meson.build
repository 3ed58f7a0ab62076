sources += files(
  'annotation.c',
  'code.c',
  'disassembler.c',
  'listing.c',
  'sources.c',
  'vmlinux.c',
)
