"""The loader, and how it drives the native one."""
