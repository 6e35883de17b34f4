"""The RoughLSTM and its baselines, from recordings labelled good and bad."""
