"""The 28 features of a channel: 11 in time, 7 in frequency and 10 from EMD."""
