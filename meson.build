project(
  'recrep',
  'c',
  version: '1.0.0',
  meson_version: '>= 0.56',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DRECREP_VERSION="@0@"'.format(meson.project_version()),
  '-fno-math-errno',
  '-ffunction-sections',
  '-Wconversion',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wundef',
  '-Wvla',
  # Leaving the last members of a struct zero is an idiom here.
  '-Wno-missing-field-initializers',
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')

root = include_directories('.')
cc.has_header('uthash.h', required: true)
libm = cc.find_library('m')
threads = dependency('threads')
jansson = dependency('jansson')
libelf = dependency('libelf')
libbpf = dependency('libbpf', version: '>= 0.3', required: get_option('switch'))
clang = find_program('clang', native: true, required: get_option('switch'))
has_switch = libbpf.found() and clang.found()
summary('switch collector', has_switch, bool_yn: true)
zlib = dependency('zlib')
zstd = dependency('libzstd', version: '>= 1.4')

subdir('common')
subdir('format')
subdir('record')
subdir('python')

program_names = ['rec']
programs = [executable('rec', 'record/main.c', dependencies: record, install: true)]

if not get_option('rec_only')
  ncurses = dependency('ncursesw')
  sqlite = dependency('sqlite3', version: '>= 3.34')
  subdir('report')
  subdir('stat')
  program_names += ['rep', 'recstat']
  programs += [
    executable('rep', rep_sources, dependencies: [report, ncurses], install: true),
    executable('recstat', stat_sources, dependencies: [record, report], install: true),
  ]
endif

if get_option('static_rec')
  archives = []
  foreach name : (has_switch ? ['libbpf'] : []) + ['jansson', 'libelf', 'libzstd', 'zlib']
    archives += dependency(name, static: true)
  endforeach
  # From the sources, since our own libraries would bring their shared dependencies along.
  programs += executable(
    'rec-static',
    'record/main.c',
    libelf.version() == '0.192' ? 'record/static_libelf.c' : [],
    common_sources,
    format_sources,
    record_sources,
    include_directories: root,
    dependencies: [archives, libm, threads],
    link_args: '-static',
    install: true,
  )
endif

manual = get_option('datadir') / 'doc/recrep'
subdir('docs')
install_data('README.md', install_dir: manual)
install_data('contrib/recrep.service', install_dir: manual / 'contrib')
foreach program : program_names
  install_data(
    'contrib/completion.bash',
    rename: program,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endforeach

if get_option('rec_only')
  assert(not get_option('tests').enabled(), 'The tests need rep, which -Drec_only=true leaves out')
else
  cmocka = dependency('cmocka', required: get_option('tests'))
  if cmocka.found()
    subdir('tests')
  endif
endif
