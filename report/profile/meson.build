sources += files(
  'report_data.c',
  'report_model.c',
  'report_text.c',
  'report_tree.c',
)
