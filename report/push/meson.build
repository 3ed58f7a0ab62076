sources += files('dictionaries.c', 'push.c', 'summed_rows.c')
