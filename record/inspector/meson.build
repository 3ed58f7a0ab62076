sources += files('inspector.c', 'lookout.c', 'sleeper.c')
