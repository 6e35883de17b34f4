"""The wear models, from cuts with measured flank wear."""
