sources += files(
  'asleep.c',
  'capture.c',
  'companion.c',
  'frames.c',
  'in_kernel.c',
  'mailbox.c',
  'memory.c',
  'privileged_exec.c',
  'program.c',
  'registers.c',
  'stopping.c',
  'tracees.c',
  'tracer.c',
)

if have_bpf
  sources += bpf_programs.process('forward.bpf.c', 'frames.bpf.c')
endif
