sources += files(
  'name_warnings.c',
  'warnings.c',
)
