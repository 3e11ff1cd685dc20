import abc
from typing import Any


class Uploader(abc.ABC):
    """Turns a step's arrays into a framework's. One process makes and uses it."""

    copies = True
    """Whether `upload` takes long enough to be worth a thread."""

    @abc.abstractmethod
    def upload(self, arrays: list[Any]) -> Any:
        """Any thread may call. The arrays stay intact for as long as the result refers to them."""

    def receive(self, uploaded: Any) -> list[Any]:
        """On the consumer's thread, as the batch is handed over."""
        return list(uploaded)

    def end_step(self) -> None:  # noqa: B027
        """On the consumer's thread, whenever it asks for another batch."""
