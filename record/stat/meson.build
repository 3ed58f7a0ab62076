sources += files(
  'config_file.c',
  'constants.c',
  'core_metrics.c',
  'count_source.c',
  'counters.c',
  'event_name.c',
  'formula_plan.c',
  'group_search.c',
  'grouping.c',
  'ini.c',
  'metric_choice.c',
  'metric_group.c',
  'metric_library.c',
  'plan.c',
  'regions.c',
  'results.c',
  'saved_counts.c',
  'saved_plan.c',
  'saved_rows.c',
  'thread_log.c',
  'topdown.c',
  'topology.c',
  'vendor_recipe.c',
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
