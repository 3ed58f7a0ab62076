sources += files('pclntab.c')
