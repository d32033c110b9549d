scdoc = find_program('scdoc', native: true, required: false)
if scdoc.found()
  foreach page : ['rec.1', 'rep.1', 'recstat.1', 'recrep.3']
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
