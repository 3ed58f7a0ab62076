# The core of the grammar. It needs only libc and base_sources, so libpmrec is built from it too.
grammar_sources = files(
  'open.c',
)

sources += grammar_sources
