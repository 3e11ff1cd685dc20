"""What passes between the driver and the hosts."""

import dataclasses

FRAMEWORKS = ("jax", "torch", "torch_xla")


@dataclasses.dataclass(frozen=True)
class Job:
    call: bytes  # A pickled function of no arguments.
    framework: str | None
    ranks_per_host: int
    variables: dict[str, str]
    code: bytes | None = None  # A zip file, for hosts that are other machines.
    paths: tuple[str, ...] = ()  # Within that, which the driver imports from.
    # For hosts that are the driver's own machine:
    folder: str | None = None
    environment: dict[str, str] | None = None


@dataclasses.dataclass(frozen=True)
class Rendezvous:
    """Where the ranks of one attempt find each other."""

    address: str
    port: int
    jax_port: int
    index_url: str


@dataclasses.dataclass(frozen=True, order=True)
class Failure:
    """The least is the likeliest cause of the others."""

    urgency: int  # A lost host, then a death, and then what may be only an effect of those.
    time: float
    message: str
    may_restart: bool


@dataclasses.dataclass(frozen=True)
class Report:
    lines: list[str]
    meter: tuple[float, float] | None
    failure: Failure | None
    results: list[bytes] | None  # Pickled, once all its ranks have ended well.
