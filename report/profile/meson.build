sources += files(
  'hierarchy.c',
  'layout.c',
  'report_data.c',
  'report_model.c',
  'report_plain.c',
  'report_stacks.c',
  'report_text.c',
  'report_tree.c',
)
