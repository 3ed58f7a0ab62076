sources += files(
  'cycle_codes.c',
  'cycles.c',
  'fallback.c',
  'feature.c',
  'liveness.c',
  'negotiate.c',
  'negotiator.c',
  'refusal.c',
  'trial.c',
)
