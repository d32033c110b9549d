# What the end-to-end tests run.
test_programs = [programs, region_library.get_shared_lib()]
subdir('workloads')
subdir('fuzz')

foreach name : ['bare_inserts', 'spinner', 'synthesize', 'synthesize_slices']
  test_programs += executable(name, 'bench' / name + '.c', dependencies: [format, sqlite])
endforeach

unit_tests = [
  'choice',
  'codec',
  'counters',
  'damage',
  'keys',
  'lanes',
  'numbers',
  'page',
  'plan',
  'refusal',
  'ring',
  'slice_codec',
  'thread_table',
]
foreach name : unit_tests
  program = executable(
    name + '_test',
    'unit' / name + '_test.c',
    c_args: '-DDATA_FOLDER="@0@"'.format(meson.current_source_dir() / 'data'),
    link_with: region_library.get_static_lib(),
    dependencies: [record, report, cmocka],
  )
  test(name, program, suite: 'unit', timeout: 600)
endforeach

is_sanitized = get_option('b_sanitize') != 'none'
if is_sanitized
  # The sanitizers' runtimes cannot cope with the address randomization of recent kernels.
  add_test_setup('sanitized', exe_wrapper: ['setarch', '-R'], is_default: true)
endif

pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))
if pytest.found() and not meson.is_cross_build()
  test(
    'e2e',
    pytest,
    # The cmocka programs have been run above.
    args: ['-q', '-n', 'auto', '--deselect', 'tests/e2e/test_units.py::test_unit['],
    env: {
      'RECREP_BUILD': meson.project_build_root(),
      'RECREP_SANITIZED': is_sanitized ? '1' : '',
      # Meson's default would reach perf, the browser and every other program that a test starts.
      'MALLOC_PERTURB_': '0',
    },
    workdir: meson.project_source_root(),
    depends: test_programs,
    suite: 'e2e',
    is_parallel: false,
    timeout: 3600,
  )
endif
