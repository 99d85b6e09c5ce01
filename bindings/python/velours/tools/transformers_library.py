"""Hugging Face's transformers, which takes seconds to import and so is imported only where it is used."""

from typing import Any


def quiet_transformers() -> Any:
    import transformers

    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library
