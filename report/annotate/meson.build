sources += files(
  'annotation.c',
  'code.c',
  'disassembler.c',
  'listing.c',
  'managed.c',
  'sources.c',
)
