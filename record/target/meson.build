sources += files(
  'attach.c',
  'event_set.c',
  'launch.c',
  'proc.c',
  'supervisor.c',
  'target.c',
  'witness.c',
)
