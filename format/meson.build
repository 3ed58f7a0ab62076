sources += files('labels.c', 'open.c')

subdir('aux')
subdir('ingest')
subdir('kernel')
subdir('perfdata')
subdir('sources')
subdir('trace')
