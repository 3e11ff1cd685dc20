"""JAX. docs/jax.md is the guide."""

from infeed._core import extras

extras.require("jax", "infeed.jax")

from infeed.jax._loader import Loader

__all__ = ["Loader"]
