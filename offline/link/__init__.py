"""Building the default linker: its tables, its weights and the checks on them."""
