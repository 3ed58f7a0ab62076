sources += files('open.c')

subdir('ingest')
subdir('kernel')
subdir('trace')
