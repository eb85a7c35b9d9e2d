"""What a format may need to know besides the Result."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from grader.intake.file_kinds import is_archive


@dataclass(frozen=True)
class FormatContext:
    rule: str = "scale"  # for points that need a GPU: scale, zero or award
    # The submission's, from the repository's root. None if its files are not in the repository.
    folder: PurePosixPath | None = field(default_factory=PurePosixPath)
    variables: Mapping[str, str] = field(default_factory=dict)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def of(cls, submission: Path, rule: str) -> "FormatContext":
        return cls(rule, _in_repository(submission.resolve()), dict(os.environ))

    def path(self, file: str | None) -> str | None:
        """Of a finding's file, from the repository's root."""
        if file is None or self.folder is None or any(map(is_archive, file.split("/")[:-1])):
            return None
        return str(self.folder / file)


def _in_repository(submission: Path) -> PurePosixPath | None:
    folder = submission if submission.is_dir() else submission.parent
    # Where git is missing, a checkout is a plain download.
    workspace = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR") or "."
    roots = (place for place in (folder, *folder.parents) if os.path.exists(place / ".git"))
    root = next(roots, Path(workspace).resolve())
    if (submission.is_file() and is_archive(submission.name)) or not folder.is_relative_to(root):
        return None
    return PurePosixPath(folder.relative_to(root).as_posix())
