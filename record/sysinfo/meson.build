sources += files(
  'abilities.c',
  'bench.c',
  'probes.c',
  'skid.c',
  'survey.c',
)
