sources += files('open.c')

subdir('ingest')
subdir('kernel')
subdir('perfdata')
subdir('sources')
subdir('trace')
