scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found()
  pages = ['recrep.3']
  foreach program : program_names
    pages += program + '.1'
  endforeach
  foreach page : pages
    custom_target(
      page,
      input: 'man' / page + '.scd',
      output: page,
      command: ['sh', '-c', '"$0" <"$1"', scdoc, '@INPUT@'],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[1],
    )
  endforeach
endif

install_subdir(
  '.',
  install_dir: manual / 'docs',
  strip_directory: true,
  exclude_directories: 'man',
  exclude_files: 'meson.build',
)
