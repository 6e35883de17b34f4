"""Recordings in files, and data sets: folders of them with a sheet of labels.

`files` picks a reader from `formats`, and `clock` turns a time column into a rate. Samples go to
a `column` on disk as they are read, so a recording of any length needs little memory.
"""
