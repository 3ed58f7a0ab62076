sources += files('wakeups.c')
if have_bpf
  sources += bpf_programs.process('wakeups.bpf.c')
endif
