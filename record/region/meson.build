sources += files('collector.c', 'core_types.c', 'segment.c')

# libpmrec. Its targets are in the top meson.build, so that they are built beside pmrec.
library_sources = base_sources + pmu_sources + grammar_sources + trial_sources + files(
  'attachment.c',
  'core_types.c',
  'counter_set.c',
  'descriptors.c',
  'generation.c',
  'region.c',
  'self_counters.c',
)
library_header = files('pmrec.h')
library_version_script = meson.current_source_dir() / 'libpmrec.map'

# The compiler knows the tools for its own target, in a cross build too.
linker = run_command(cc.cmd_array(), '-print-prog-name=ld', check: true).stdout().strip()
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
