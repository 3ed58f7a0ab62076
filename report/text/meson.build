sources += files(
  'header.c',
)
