stat_sources = files('command_line.c', 'help.c', 'main.c', 'recording.c', 'reporting.c')
