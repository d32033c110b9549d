format_sources = files(
  'block.c',
  'codec.c',
  'codec_decode.c',
  'codec_encode.c',
  'definitions.c',
  'input.c',
  'model.c',
  'origin.c',
  'perfdata/features.c',
  'perfdata/header.c',
  'perfdata/reader.c',
  'reader.c',
  'records.c',
  'scanner.c',
  'source.c',
  'ticks.c',
  'writer.c',
)
format = declare_dependency(
  link_with: static_library('format', format_sources, dependencies: [common, zlib, zstd]),
  dependencies: common,
)
