sources += files(
  'config_file.c',
  'counters.c',
  'group_search.c',
  'ini.c',
  'metric_group.c',
  'plan.c',
  'regions.c',
  'results.c',
  'thread_log.c',
  'topology.c',
)

# groups/NAME.ini. They are built in, and installed as well for users to copy.
shipped_groups = []
foreach name : ['default', 'ipc', 'branches', 'caches', 'tlb', 'topdown', 'frequency', 'energy', 'os']
  path = 'groups' / name + '.ini'
  text = import('fs').read(path).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  shipped_groups += '{ "@0@", "@1@" }'.format(name, text)
  install_data(path, install_dir: get_option('datadir') / 'pmrec' / 'groups')
endforeach
configure_file(
  output: 'shipped_groups.h',
  configuration: {'SHIPPED_GROUPS': ', '.join(shipped_groups)},
)
