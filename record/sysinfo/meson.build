sources += files(
  'abilities.c',
  'bench.c',
  'command.c',
  'json.c',
  'probes.c',
  'skid.c',
  'survey.c',
  'text.c',
)
