sources += files(
  'cycles.c',
  'fallback.c',
  'feature.c',
  'liveness.c',
  'negotiate.c',
  'refusal.c',
  'trial.c',
)
