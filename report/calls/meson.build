sources += files('durations_view.c')
