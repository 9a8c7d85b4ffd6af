"""The values of the column that `--by` names."""

from jaxbias.errors import InputError
from jaxbias.recsys.logs.log import Log

MAX_SEGMENTS = 250


def number_segments(log: Log) -> list[str]:
    """Fill the table `segments(segment, place)`, largest first. It is empty if no column was named."""
    log.database.run("CREATE TABLE segments (segment VARCHAR, place SMALLINT)")
    if not log.has("segment"):
        return []
    names = log.database.column(
        f"SELECT segment FROM events GROUP BY 1 ORDER BY sum(weight) DESC, 1 LIMIT {MAX_SEGMENTS + 1}"
    )
    if len(names) > MAX_SEGMENTS:
        (count,) = log.database.row("SELECT count(DISTINCT segment) FROM events")
        raise InputError(
            f"--by {log.reading['columns']['segment']} makes {count:,} segments, past the limit of {MAX_SEGMENTS}. "
            "Choose a coarser column, or keep some of its values with --where"
        )
    log.database.run("INSERT INTO segments SELECT unnest(?), unnest(?)", names, list(range(len(names))))
    return names
