sources += files(
  'formula.c',
)
