sources += files('code_finder.c', 'hardware_trace.c', 'kernel_code.c')
