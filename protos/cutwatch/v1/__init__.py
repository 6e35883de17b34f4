"""The wire contract. `make stubs` generates the modules from the .proto files beside them."""
