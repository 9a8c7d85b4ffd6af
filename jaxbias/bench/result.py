"""What `bench` finds. The fields are the keys of its JSON."""

from dataclasses import dataclass


@dataclass(kw_only=True)
class Times:
    seconds: float
    fastest_seconds: float
    slowest_seconds: float


@dataclass(kw_only=True)
class Baseline(Times):
    name: str
    speedup: float
    agrees: bool
    gap: float
    limit: float
    unit: str


@dataclass(kw_only=True)
class Timing(Times):
    description: str
    size: int
    compile_seconds: float
    baselines: list[Baseline]


@dataclass(kw_only=True)
class Growth:
    sizes: list[int]
    seconds: list[float]
    exponent: float | None


@dataclass(kw_only=True)
class WorkloadResult(Timing):
    name: str
    precision: str
    peak_bytes: int
    limit: str
    share_of_limit: float
    growth: Growth


@dataclass(kw_only=True)
class Limits:
    operations_a_second: float
    exponentials_a_second: float
    draws_a_second: float
    bytes_a_second: float


@dataclass(kw_only=True)
class Compared:
    name: str
    seconds: list[float]
    speedup: float
    same_work: bool


@dataclass(kw_only=True)
class Comparison:
    sides: list[str]
    workloads: list[Compared]
    in_one_only: list[str]
