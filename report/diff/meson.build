sources += files(
  'diff.c',
  'diff_output.c',
  'noise.c',
  'side_warnings.c',
)
