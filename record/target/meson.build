sources += files(
  'attach.c',
  'breakpoints.c',
  'event_set.c',
  'launch.c',
  'proc.c',
  'sentinel.c',
  'supervisor.c',
  'target.c',
)
