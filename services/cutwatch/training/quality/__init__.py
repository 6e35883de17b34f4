"""The multi-head CNN, from passes with measured roughness and diameter."""
