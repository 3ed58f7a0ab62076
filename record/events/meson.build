# The core of the grammar. It needs only libc and base_sources, so libpmrec is built from it too.
grammar_sources = files(
  'breakpoint.c',
  'cpu_list.c',
  'encoded.c',
  'event.c',
  'generic.c',
  'group.c',
  'lookup.c',
  'open.c',
  'parse.c',
  'pmu.c',
  'pmu_entries.c',
  'syntax.c',
  'terms.c',
)

sources += grammar_sources + files(
  'cycles.c',
  'fallback.c',
  'feature.c',
  'machine.c',
  'names.c',
  'refusal.c',
  'settle.c',
  'trial.c',
)
