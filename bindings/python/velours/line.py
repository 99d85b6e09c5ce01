"""What a plant's programs ask of a job's folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._calls import PathLike, bytes_in, c_texts, new

Json = dict[str, Any]


@dataclass(frozen=True)
class Line:
    """The job in `folder`, even while it runs. Each method gives the JSON that `velours serve` would."""

    folder: PathLike

    def status(self, lot: str | None = None) -> Json:
        """The state and verdict of the job, or of one of its lots or days. Rely on a verdict only if `is_final`."""
        return self._call("line_status", lot)

    def history(self) -> list[Json]:
        """Its lots, shifts and days with their verdicts, the newest first."""
        return list(self._call("line_history")["entries"])

    def open_lot(self, lot_id: str, fields: Mapping[str, str] | None = None) -> Json:
        """Opens a lot now, and closes the one that is open. The pipeline needs `lots_by_request`."""
        names, values = list(fields or {}), list((fields or {}).values())
        return self._call("line_open_lot", lot_id, c_texts(names), c_texts(values), len(names))

    def close_lot(self, lot_id: str | None = None) -> Json:
        """Closes that lot now, or the one that is open."""
        return self._call("line_close_lot", lot_id)

    def _call(self, function: str, *arguments: object) -> Json:
        return dict(json.loads(bytes_in(new(function, self.folder, *arguments))))
