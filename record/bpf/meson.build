sources += files('module.c')

# Only libbpf's headers are needed here: the library is loaded when a program is.
bpf_option = get_option('bpf').disable_auto_if(static)
libbpf = dependency('libbpf', version: '>=1.0', required: bpf_option)
bpf_clang = find_program('clang', native: true, required: bpf_option)
have_bpf = libbpf.found() and bpf_clang.found()
config.set10('HAVE_BPF', have_bpf)

# bpf_programs.process('NAME.bpf.c') gives NAME.bpf.inc, the bytes of an array's initializer.
if have_bpf
  dependencies += [
    libbpf.partial_dependency(compile_args: true),
    cc.find_library('dl', required: false),
  ]
  bpf_programs = generator(
    find_program('compile.sh'),
    output: '@BASENAME@.inc',
    depfile: '@BASENAME@.d',
    arguments: [
      bpf_clang.full_path(),
      '@INPUT@',
      '@OUTPUT@',
      '@DEPFILE@',
      meson.project_source_root(),
      libbpf.get_variable('includedir'),
    ],
  )
endif
