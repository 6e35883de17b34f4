"""What adapters and services share: checked settings, addresses, and threads."""
