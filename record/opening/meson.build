# These need only libc, so that libpmrec can be built from them too.
trial_sources = files(
  'cycle_codes.c',
  'liveness.c',
  'trial.c',
)
sources += trial_sources + files(
  'companions.c',
  'cycles.c',
  'fallback.c',
  'feature.c',
  'negotiate.c',
  'negotiator.c',
  'refusal.c',
)
