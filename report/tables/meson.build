sources += files('tables.c')
