import importlib
from typing import Any

from infeed._core.errors import MissingExtra

_EXTRAS = {
    "pyarrow": "parquet",
    "ray": "pod",
    "tokenizers": "text",
    "huggingface_hub": "text",
    "jinja2": "text",
    "torch_xla": "xla",
}


def require(module: str, purpose: str) -> Any:
    """Imports a package that infeed does not install by itself."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        extra = _EXTRAS.get(package, package)
        raise MissingExtra(
            f"{purpose} takes {package}. Run `pip install 'infeed[{extra}]'`."
        ) from None
