"""MTConnect: `items` from an `shdr_client` or an `agent`, and an `shdr_server` for results."""
