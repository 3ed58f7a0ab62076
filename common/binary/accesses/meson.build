sources += files('access_names.c', 'hints.c', 'registers.c', 'tracking.c', 'value.c')
