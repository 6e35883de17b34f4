"""One module for each file type. Its `read(path)` gives a Recording, with any clock still in it."""
