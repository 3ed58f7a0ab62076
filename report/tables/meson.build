sources += files('tables.c', 'types.c')
