sources += files(
  'annotate.c',
  'diff.c',
  'export.c',
  'import.c',
  'info.c',
  'pack.c',
  'push.c',
  'report.c',
  'script.c',
  'top.c',
)
