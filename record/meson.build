record_sources = files(
  'count/attach.c',
  'count/counter.c',
  'count/cpu_counters.c',
  'count/exit_records.c',
  'count/fit.c',
  'count/kernel.c',
  'count/layout.c',
  'count/readers.c',
  'count/regions.c',
  'count/root.c',
  'count/self_test.c',
  'count/tools.c',
  'count/tracee.c',
  'count/tracer.c',
  'count/tracker.c',
  'help.c',
  'host/binary.c',
  'host/cgroup.c',
  'host/host.c',
  'host/identify.c',
  'host/topology.c',
  'host/vendor.c',
  'options.c',
  'plan/bundles.c',
  'plan/describe.c',
  'plan/encode.c',
  'plan/metric_events.c',
  'plan/plan.c',
  'plan/resolve.c',
  'plan/syntax.c',
  'run/control.c',
  'run/fixtures.c',
  'run/meter.c',
  'run/output.c',
  'run/process.c',
  'run/session.c',
  'run/spool.c',
  'run/trial.c',
)
record = declare_dependency(
  link_with: static_library('record', record_sources, dependencies: [format, jansson, libelf, threads]),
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
