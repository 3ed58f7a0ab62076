sources += files(
  'builder.c',
  'chunk.c',
  'decoder.c',
  'definitions.c',
  'loader.c',
  'lookup.c',
  'packing.c',
  'scan.c',
  'schema.c',
  'table_order.c',
  'transform.c',
  'writer.c',
)
