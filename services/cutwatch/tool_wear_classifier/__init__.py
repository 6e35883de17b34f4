"""Green, yellow or red, and flank wear in mm, from the features of a cut."""
