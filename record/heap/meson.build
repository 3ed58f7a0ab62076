sources += files('blind_spots.c', 'blocks.c', 'library.c', 'source.c')

# The sampler runs inside other programs. Whatever the options of the build, it is optimized, has
# no instrumentation and names no library; and it is a part of pmrec, which writes it out on demand.
have_heap_sampler = host_machine.cpu_family() in ['x86_64', 'aarch64']
config.set10('HAVE_HEAP_SAMPLER', have_heap_sampler)
if have_heap_sampler
  heap_sampler = shared_module(
    'pmrec-heap',
    files(
      '../../common/runtimes/python_layout.c',
      'sampler/interpose.c',
      'sampler/marks.c',
      'sampler/next.c',
      'sampler/python.c',
      'sampler/sampler.c',
      'sampler/sender.c',
      'sampler/stack.c',
      'sampler/symbols.c',
      'sampler/system.c',
    ),
    include_directories: includes,
    c_args: [
      '-O2',
      '-g0',
      '-U_FORTIFY_SOURCE',
      '-fasynchronous-unwind-tables',
      '-fno-builtin',
      '-fno-stack-protector',
      '-fno-sanitize=all',
      host_machine.cpu_family() == 'aarch64' ? cc.get_supported_arguments('-mno-outline-atomics') : [],
    ],
    link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,now', '-Wl,--build-id'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_coverage=false', 'b_lto=false', 'b_pgo=off', 'b_sanitize=none'],
  )
  sources += custom_target(
    input: heap_sampler,
    output: 'sampler.inc',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endif
