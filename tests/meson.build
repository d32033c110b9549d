subdir('workloads')
subdir('fuzz')

foreach name : ['codec', 'damage', 'keys', 'lanes', 'numbers', 'page']
  program = executable(
    name + '_test',
    'unit' / name + '_test.c',
    c_args: '-DDATA_FOLDER="@0@"'.format(meson.current_source_dir() / 'data'),
    link_with: region_library.get_static_lib(),
    dependencies: [report, cmocka],
  )
  test(name, program, timeout: 600)
endforeach

foreach name : ['bare_inserts', 'spinner', 'synthesize']
  executable(name, 'bench' / name + '.c', dependencies: [format, sqlite])
endforeach
