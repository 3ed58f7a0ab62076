sources += files('open.c')

subdir('kernel')
subdir('trace')
