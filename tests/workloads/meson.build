# Their addresses, instruction counts and forks must be their own, so no sanitizers.
plain = ['b_sanitize=none']
known = executable(
  'known',
  'known.c',
  region_library_sources,
  include_directories: root,
  dependencies: threads,
  link_args: '-no-pie',
  override_options: plain,
)
executable(
  'plain_reads',
  'plain_reads.c',
  include_directories: root,
  link_with: region_library.get_static_lib(),
  dependencies: threads,
)
if cc.has_header('sys/sdt.h')
  library = shared_library('calls', 'calls_library.c', include_directories: root, override_options: plain)
  foreach name, flags : {'calls-pie': ['-pie'], 'calls-fixed': ['-no-pie']}
    executable(
      name,
      'calls.c',
      include_directories: root,
      link_with: library,
      c_args: '-fPIE',
      link_args: flags,
      override_options: plain,
    )
  endforeach
endif
