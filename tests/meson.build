# unit/test_NAME.c
unit_tests = [
  'binary',
  'containers',
  'distribution',
  'events',
  'ingest',
  'kernel_record',
  'negotiate',
  'noise',
  'ring',
  'stages',
  'stat',
  'symbols',
  'tables',
  'text',
  'trace',
  'unwind',
  'views',
  'waits',
]

# cli/test_NAME.py
cli_tests = [
  'advice',
  'annotate',
  'arm_spe',
  'branch_exports',
  'breakpoints',
  'combinations',
  'compatibility',
  'coresight',
  'corpus',
  'coverage',
  'data_types',
  'demangling',
  'diff',
  'event_grammar',
  'event_names',
  'event_opening',
  'export',
  'extensions',
  'fixtures',
  'go',
  'hard_stacks',
  'hardware_imports',
  'harmless',
  'heap',
  'heap_limits',
  'html',
  'html_use',
  'import',
  'intel_pt',
  'jit',
  'kallsyms_cache',
  'labels',
  'lines',
  'main',
  'manual',
  'merging',
  'metrics',
  'metrics_by_function',
  'missing_binaries',
  'names',
  'origin',
  'pipeline',
  'python',
  'python_stopping',
  'rates',
  'record',
  'record_arguments',
  'record_children',
  'record_history',
  'record_targets',
  'record_waits',
  'regions',
  'release',
  'report',
  'report_habits',
  'robustness',
  'runtimes',
  'script',
  'sharing',
  'skips',
  'stacks',
  'stat',
  'stat_habits',
  'store',
  'sysinfo',
  'tracepoint_formats',
  'tui',
  'waits_guide',
  'wall_clock',
  'wall_clock_cases',
]

# Further suites that a test belongs to. ThreadSanitizer runs "threads".
more_suites = {
  'ingest': ['threads'],
  'ring': ['threads'],
  'stages': ['threads'],
  'trace': ['threads'],
  'coverage': ['threads'],
  'lines': ['threads'],
  'merging': ['threads'],
  'record': ['threads'],
  'record_arguments': ['threads'],
  'record_waits': ['threads'],
  'record_history': ['threads'],
  'regions': ['threads'],
  'release': ['release'],
  'stacks': ['threads'],
}

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  foreach name : unit_tests
    test(
      name,
      executable('test_' + name, 'unit/test_' + name + '.c', dependencies: [internal, cmocka]),
      suite: ['unit'] + more_suites.get(name, []),
      protocol: 'tap',
      env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP', 'PMREC_SOURCE': meson.project_source_root()},
      timeout: 300,
    )
  endforeach
endif

executable('region_cost', 'bench/region_cost.c', include_directories: includes, link_with: libpmrec)
subdir('fuzz')
executable('many_threads', 'bench/many_threads.c', dependencies: internal)
executable('interruption', 'bench/interruption.c', dependencies: internal)
executable('switches', 'bench/switches.c', dependencies: internal)
replay_rings = executable('replay_rings', 'bench/replay_rings.c', dependencies: internal)
executable('repeat_samples', 'bench/repeat_samples.c', dependencies: internal)

pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))
pytest_arguments = ['-p', 'no:cacheprovider', '-p', 'no:terminal', '--tap']
pytest_environment = {'PMREC_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}
if pytest.found()
  foreach name : cli_tests
    test(
      name,
      pytest,
      args: [files('cli/test_' + name + '.py'), pytest_arguments],
      depends: [pmrec, libpmrec, libpmrec_static],
      suite: ['cli'] + more_suites.get(name, []),
      protocol: 'tap',
      env: pytest_environment,
      timeout: 600,
    )
  endforeach
endif

# A library is preloaded in place of malloc(), which neither a static build nor a sanitizer allows.
if pytest.found() and not static and get_option('b_sanitize') == 'none'
  test(
    'shortage',
    pytest,
    args: [files('cli/test_shortage.py'), pytest_arguments],
    depends: pmrec,
    suite: 'shortage',
    protocol: 'tap',
    env: pytest_environment,
    priority: 1,
    timeout: 900,
  )
endif

# One process runs all of the lab's tests, so that each guest boots once.
if pytest.found()
  test(
    'lab',
    pytest,
    args: [meson.current_source_dir() / 'lab', pytest_arguments],
    depends: [pmrec, libpmrec, libpmrec_static],
    suite: 'lab',
    protocol: 'tap',
    env: pytest_environment,
    priority: 1,
    timeout: 1800,
  )
endif
