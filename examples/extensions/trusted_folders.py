"""Trust every project under the folders that you list, and be asked about the others as usual.

[extensions.trusted_folders]
folders = ["~/work"]
"""

from pathlib import Path

from tenon import ExtensionContext
from tenon.events import ProjectTrustEvent, ProjectTrustResult


def setup(ctx: ExtensionContext) -> None:
    @ctx.on("project_trust")
    def decide(event: ProjectTrustEvent) -> ProjectTrustResult | None:
        folders = [Path(each).expanduser().resolve() for each in ctx.config.get("folders", [])]
        is_mine = any(Path(event.root).is_relative_to(folder) for folder in folders)
        return {"trusted": True} if is_mine else None
