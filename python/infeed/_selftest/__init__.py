"""`infeed selftest`. docs/check.md tells what it does."""
