# The script's modules are joined into one, in an order in which each follows those that it imports.
# So their top-level names must differ, and each import must be on one line.
page_sources = {
  'page_script': files(
    'script/data.js',
    'script/dom.js',
    'script/sums.js',
    'script/formula.js',
    'script/figures.js',
    'script/format.js',
    'script/view.js',
    'script/rows.js',
    'script/notes.js',
    'script/plot.js',
    'script/gestures.js',
    'script/chart.js',
    'script/charts.js',
    'script/toolbar.js',
    'script/ranking.js',
    'script/phases.js',
    'script/topdown.js',
    'script/heat.js',
    'script/timeline.js',
    'script/trials.js',
    'script/main.js',
  ),
  'page_style': files('page.css'),
}

page_assets = []
foreach name, sources : page_sources
  page_assets += custom_target(
    name,
    input: [files('embed.sed'), sources],
    output: name + '.inc',
    command: ['sed', '-f', '@INPUT@'],
    capture: true,
  )
endforeach
