ncurses = dependency('ncursesw', required: get_option('ncurses'), static: static)
config.set10('HAVE_NCURSES', ncurses.found())

sources += files('live.c', 'outline.c', 'pane.c', 'recorder.c', 'view.c')
if ncurses.found()
  dependencies += ncurses
  sources += files(
    'browser.c',
    'draw.c',
    'keys.c',
    'opened_trace.c',
    'screen.c',
    'session.c',
    'table_pane.c',
    'views_menu.c',
  )
else
  sources += files('browser_absent.c')
endif
