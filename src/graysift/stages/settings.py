"""Save the settings that ran, with every default filled in."""

from typing import Any

from graysift import __version__
from graysift.stages.job import Job, Order


class SaveSettings(Order):
    doing = "Saved the settings"
    config: dict[str, Any]

    def run(self, job: Job) -> None:
        import yaml

        text = yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)
        heading = f"# Written by graysift {__version__}. Paths start at the study's config file.\n"
        job.create("config.resolved.yaml").write_text(heading + text, encoding="utf-8")
