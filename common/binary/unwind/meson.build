sources += files(
  'arm64.c',
  'cfi.c',
  'chain.c',
  'code.c',
  'expression.c',
  'frame_rule.c',
  'guess.c',
  'plain_rule.c',
  'unwinder.c',
  'walk.c',
  'x86.c',
  'x86_epilogue.c',
)
