sources += files(
  'arm64.c',
  'cfi.c',
  'expression.c',
  'frame_rule.c',
  'guess.c',
  'plain_rule.c',
  'unwinder.c',
  'walk.c',
  'x86.c',
)
