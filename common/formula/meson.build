sources += files(
  'formula.c',
  'parser.c',
)
