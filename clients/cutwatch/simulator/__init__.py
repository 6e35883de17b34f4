"""A simulated lathe.

`passes` is what it machines, `physics` what that does to the tool and the part, `signals` and
`faults` what its sensors then see, and `lathe` all of it as an endless stream.
"""
