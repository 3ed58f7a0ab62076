# These need only libc and base_sources, so that libpmrec can be built from them too.
pmu_sources = files(
  'cpu_list.c',
  'generic.c',
  'open.c',
  'pmu.c',
  'pmu_entries.c',
)
sources += pmu_sources + files('machine.c')
