# The system's, and not that of whichever environment is active.
python = find_program('/usr/bin/python3', 'python3', native: true)
folders = run_command(
  python,
  files('locate.py'),
  get_option('prefix'),
  get_option('bindir'),
  get_option('libdir'),
  check: true,
).stdout().split('\n')

install_data(
  'recrep/__init__.py',
  'recrep/_questions.py',
  'recrep/_region.py',
  'recrep/py.typed',
  install_dir: folders[0],
)
configure_file(
  input: 'recrep/_paths.py',
  output: '_paths.py',
  configuration: {'bindir': folders[1], 'libdir': folders[2]},
  install_dir: folders[0],
)
