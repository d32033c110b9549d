record_sources = files(
  'collect/collectors.c',
  'collect/cpu/cgroups.c',
  'collect/cpu/cpu.c',
  'collect/cpu/readers.c',
  'collect/group.c',
  'collect/inherit/attach.c',
  'collect/inherit/drain.c',
  'collect/inherit/execs.c',
  'collect/inherit/inherit.c',
  'collect/inherit/lookups.c',
  'collect/inherit/mmap_watch.c',
  'collect/inherit/pace.c',
  'collect/inherit/root.c',
  'collect/inherit/settle.c',
  'collect/ptrace/ptrace.c',
  'collect/ptrace/tree.c',
  'collect/regions/client.c',
  'collect/regions/regions.c',
  'collect/rusage.c',
  'describe.c',
  'help.c',
  'host/arguments.c',
  'host/binary.c',
  'host/caps.c',
  'host/cgroup.c',
  'host/host.c',
  'host/identify.c',
  'host/pmu.c',
  'host/tasks.c',
  'host/test_run.c',
  'host/topology.c',
  'host/tracefs.c',
  'host/vendor.c',
  'kernel/perf_event.c',
  'kernel/perf_group.c',
  'kernel/poller.c',
  'kernel/ptrace.c',
  'kernel/ring.c',
  # The self-test's command has regions.
  'library/region.c',
  'options.c',
  'plan/attrs.c',
  'plan/budget.c',
  'plan/candidates.c',
  'plan/choice.c',
  'plan/choice_switch.c',
  'plan/counters.c',
  'plan/draft.c',
  'plan/encode.c',
  'plan/events.c',
  'plan/fit.c',
  'plan/groups.c',
  'plan/metric_events.c',
  'plan/plan.c',
  'plan/refusal.c',
  'plan/request.c',
  'plan/resolve.c',
  'plan/scheduler_events.c',
  'plan/syntax.c',
  'plan/terms.c',
  'plan/tokens.c',
  'plan/uncore.c',
  'run/child.c',
  'run/commands.c',
  'run/control.c',
  'run/exit_watch.c',
  'run/janitor.c',
  'run/output.c',
  'run/priority.c',
  'run/process.c',
  'run/recorder.c',
  'run/recording.c',
  'run/session.c',
  'run/sink.c',
  'run/spool.c',
  'run/stdin.c',
  'run/transient.c',
  'run/trial.c',
  'self_test/counts.c',
  'self_test/loops.c',
  'self_test/pages.c',
  'self_test/record.c',
  'self_test/self_test.c',
  'self_test/subject.c',
  'sweep.c',
  'threads/table.c',
)

if has_switch
  # The kernel's headers want asm/types.h, which Debian keeps in a folder for each architecture.
  # Few versions of clang can name it.
  native_cc = find_program('gcc', 'cc', native: true)
  multiarch = run_command(native_cc, '-print-multiarch', check: false).stdout().strip()
  switch_object = custom_target(
    'switch_programs.o',
    input: 'kernel/switch/programs.bpf.c',
    output: 'switch_programs.o',
    depfile: 'switch_programs.d',
    command: [
      [clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel', '-mcpu=v2', '-O2', '-g'],
      ['-Wall', '-Wextra', '-Wconversion', get_option('werror') ? '-Werror' : []],
      ['-I', meson.project_source_root(), '-idirafter', '/usr/include' / multiarch],
      ['-ffile-prefix-map=' + meson.project_source_root() + '=.', '-fdebug-compilation-dir=.'],
      ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  record_sources += custom_target(
    'switch_programs.inc',
    input: switch_object,
    output: 'switch_programs.inc',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
  record_sources += files(
    'collect/switch/census.c',
    'collect/switch/cgroup_names.c',
    'collect/switch/slicer.c',
    'collect/switch/switch.c',
    'kernel/switch/calls.c',
    'kernel/switch/counters.c',
    'kernel/switch/hooks.c',
    'kernel/switch/load.c',
    'kernel/switch/objects.c',
    'kernel/switch/offsets.c',
  )
else
  record_sources += files('collect/switch/absent.c')
endif

record = declare_dependency(
  link_with: static_library(
    'record',
    record_sources,
    dependencies: [format, jansson, libbpf, libelf, threads],
  ),
  dependencies: format,
)

region_library_sources = files('library/counter.c', 'library/region.c')
region_library = both_libraries(
  'recrep',
  region_library_sources,
  include_directories: root,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  # Threads' destructors point into it, so dlclose() must leave it in place.
  link_args: '-Wl,-z,nodelete',
  version: '1.0.0',
  install: true,
)
install_headers('library/recrep.h')
import('pkgconfig').generate(region_library, description: 'Named regions and raw counter reads for rec')
