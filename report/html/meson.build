page_parts = {
  'page_html.inc': files('page/page.html'),
  'page_css.inc': files('page/page.css'),
  # main.js comes last, since it runs the others.
  'page_js.inc': files(
    'page/call-tree.js',
    'page/comparison.js',
    'page/controls.js',
    'page/details.js',
    'page/dom.js',
    'page/extra-tables.js',
    'page/findings.js',
    'page/flame-tree.js',
    'page/flame.js',
    'page/format.js',
    'page/keyboard.js',
    'page/lanes.js',
    'page/measure.js',
    'page/names.js',
    'page/palette.js',
    'page/profile-page.js',
    'page/profile.js',
    'page/source.js',
    'page/state.js',
    'page/table.js',
    'page/timeline-input.js',
    'page/timeline.js',
    'page/tooltip.js',
    'page/waits.js',
    'page/main.js',
  ),
}

embed = find_program('embed.sh')
foreach output, inputs : page_parts
  sources += custom_target(output, input: inputs, output: output, command: [embed, '@INPUT@'], capture: true)
endforeach

sources += files(
  'document.c',
  'html.c',
  'html_diff.c',
  'open_page.c',
  'page.c',
  'page_data.c',
  'page_heap.c',
  'page_source.c',
  'page_tables.c',
  'page_threads.c',
  'page_waits.c',
)
