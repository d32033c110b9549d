subdir('workloads')

foreach name : []
endforeach
