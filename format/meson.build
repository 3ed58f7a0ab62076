sources += files('open.c')

subdir('aux')
subdir('ingest')
subdir('kernel')
subdir('perfdata')
subdir('sources')
subdir('trace')
