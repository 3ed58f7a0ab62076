# The event grammar needs only libc, base_sources and pmu_sources, so libpmrec is built from it too.
grammar_sources = files(
  'breakpoint.c',
  'encoded.c',
  'event.c',
  'group.c',
  'lookup.c',
  'parse.c',
  'syntax.c',
  'terms.c',
)
sources += grammar_sources
