"""Second implementations that the tests compare ours with. They share no code with it."""
