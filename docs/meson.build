manual_pages = [
  'pmrec.1',
  'libpmrec.3',
  'pmrec-annotate.1',
  'pmrec-export.1',
  'pmrec-import.1',
  'pmrec-list.1',
  'pmrec-pack.1',
  'pmrec-push.1',
  'pmrec-record.1',
  'pmrec-report.1',
  'pmrec-script.1',
  'pmrec-info.1',
  'pmrec-diff.1',
  'pmrec-stat.1',
  'pmrec-sysinfo.1',
  'pmrec-top.1',
]

scdoc = find_program('scdoc', required: get_option('man'))
if scdoc.found()
  foreach page : manual_pages
    custom_target(
      page,
      input: 'man' / page + '.scd',
      output: page,
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
  endforeach
endif

install_data(
  'completions/pmrec.bash',
  rename: 'pmrec',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('completions/_pmrec', install_dir: get_option('datadir') / 'zsh/site-functions')
install_data('examples/regions.c', install_dir: get_option('datadir') / 'doc' / 'pmrec')

configure_file(
  input: 'examples/pmrec-agent.service.in',
  output: 'pmrec-agent.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
