"""TorchServe as a runtime: `archive` writes a model store with `handler`; `remote` calls it."""
