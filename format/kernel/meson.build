sources += files('record.c')
