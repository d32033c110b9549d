shared = static_library('fuzz', 'fuzz.c', dependencies: report)
driver = get_option('libfuzzer') ? [] : 'replay.c'
foreach name : ['elf', 'events', 'expr', 'format', 'perf_data', 'sysfs', 'tables']
  test_programs += executable(
    'fuzz-' + name,
    name + '.c',
    driver,
    link_with: shared,
    link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [],
    dependencies: [record, report, zstd],
  )
endforeach
