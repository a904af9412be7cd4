"""What goes beside X in Python: the target, and the vectors that describe each row."""

from dataclasses import dataclass
from typing import Any

from robustreg.design.dataset import Roles


@dataclass(frozen=True)
class Vectors:
    """Each gets a name, as if it were one more column of X. One that was given as a name is X's own."""

    target: str
    roles: Roles
    values: dict[str, Any]

    @classmethod
    def of(cls, y: Any, weights: Any = None, frequency: Any = None, time: Any = None, cluster: Any = None) -> "Vectors":
        values = {}

        def named(keyword: str, vector: Any) -> Any:
            if vector is None or isinstance(vector, str):
                return vector
            values[f"({keyword})"] = vector
            return f"({keyword})"

        ways = _ways(cluster)
        clusters = tuple(named(f"cluster {k + 1}" if len(ways) > 1 else "cluster", way) for k, way in enumerate(ways))
        roles = Roles(named("sample_weight", weights), named("frequency", frequency), named("time", time), clusters)
        return cls(named("y", y), roles, values)

    @property
    def name_columns(self) -> bool:
        return not {self.target, *self.roles.names} <= set(self.values)


def _ways(cluster: Any) -> list[Any]:
    """One vector or name; a list of one or two; or a table with a column for each."""
    if cluster is None:
        return []
    if isinstance(cluster, list | tuple) and len(cluster) <= 2:
        return list(cluster)
    if hasattr(cluster, "columns"):
        return [cluster[name] for name in cluster.columns]
    if isinstance(cluster, list | tuple) and isinstance(cluster[0], list | tuple):
        return [list(way) for way in zip(*cluster)]
    return list(cluster.T) if getattr(cluster, "ndim", 1) == 2 else [cluster]
