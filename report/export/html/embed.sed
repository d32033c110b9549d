# Turns each line into a C string, and drops the imports between the script's modules.
/^import /d
s/[\\"?]/\\&/g
s/.*/"&\\n"/
