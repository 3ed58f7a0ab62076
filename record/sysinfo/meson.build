sources += files(
  'abilities.c',
  'bench.c',
  'findings.c',
  'probes.c',
  'skid.c',
  'survey.c',
)
