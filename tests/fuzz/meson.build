# Compiled apart from the project's options, so that it is small and has DWARF in every build.
seed_binary = custom_target(
  input: '../workloads/split.c',
  output: 'seed_binary',
  command: [
    cc.cmd_array(),
    ['-O2', '-g', '-D_GNU_SOURCE', '-I' + meson.project_source_root()],
    ['-Wl,-z,noseparate-code', '-Wl,-z,norelro', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)

fuzz_targets = static_library(
  'fuzz-targets',
  'channel.c',
  'commands.c',
  'elf.c',
  'events.c',
  'heap.c',
  'ini.c',
  'jit.c',
  'metrics.c',
  'packaging.c',
  'perfdata.c',
  'python.c',
  'records.c',
  'rows.c',
  'spe.c',
  'store.c',
  'target.c',
  'trace.c',
  'tracers.c',
  c_args: '-DSEED_BINARY_PATH="@0@"'.format(seed_binary.full_path()),
  dependencies: internal,
)

test(
  'fuzz',
  executable('replay', 'replay.c', link_with: fuzz_targets, dependencies: internal),
  depends: seed_binary,
  suite: 'unit',
  protocol: 'tap',
  timeout: 600,
)

executable('write_trace', 'write_trace.c', link_with: fuzz_targets, dependencies: internal)

# It needs clang and code compiled for libFuzzer, which ./run sees to.
executable(
  'fuzzer',
  'libfuzzer.c',
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  dependencies: internal,
  build_by_default: false,
)
