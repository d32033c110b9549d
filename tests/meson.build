subdir('workloads')
subdir('fuzz')

foreach name : []
endforeach
