sources += files(
  'event_set.c',
  'launch.c',
  'proc.c',
  'supervisor.c',
  'target.c',
)
