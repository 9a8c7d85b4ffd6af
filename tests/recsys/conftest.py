import numpy as np
import pytest

from jaxbias.recsys.logs.log import open_log

DAY = 86_400
START = 1_700_000_000


@pytest.fixture
def read(tmp_path):
    """A file's events in time order, with seconds, and what was chosen."""

    def run(content, name="log.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_log(path, options) as log:
            return log.database.run(
                "SELECT who, what, moment // 1000000000 FROM events ORDER BY moment, line"
            ), log.reading

    return run


@pytest.fixture(scope="session")
def write_log(tmp_path_factory):
    def write(users, items, times=None, **more):
        times = START + np.arange(len(items)) if times is None else times
        columns = {"user": users, "item": items, "time": times, **more}
        path = tmp_path_factory.mktemp("logs") / "log.csv"
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def walks():
    """120 users who mostly step to the next of 60 items."""
    random = np.random.default_rng(0)
    steps = random.choice([1, 2, 3], size=(120, 14), p=[0.8, 0.1, 0.1])
    items = (random.integers(60, size=(120, 1)) + steps.cumsum(axis=1)) % 60
    times = START + np.sort(random.integers(60 * DAY, size=items.shape), axis=1)
    return np.repeat(np.arange(120), 14), items.ravel(), times.ravel()


@pytest.fixture(scope="module", autouse=True)
def unoptimised():
    """These models are so small that optimising their programs would take longer than running them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jaxbias.runtime.compiling._QUICK_TO_RUN", {})
        yield
