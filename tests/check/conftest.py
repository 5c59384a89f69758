import json

import pytest

from pobi.cli import main


@pytest.fixture
def check(capsys):
    """Runs `pobi check --json`, and returns its report with the problems by their kinds and subjects."""

    def run(*arguments):
        status = main(["check", "--json", *map(str, arguments)])
        report = json.loads(capsys.readouterr().out)
        assert (status, report["ok"]) == ((3, False) if report["problems"] else (0, True))
        report["found"] = {(problem["kind"], problem["subject"]): problem for problem in report["problems"]}
        assert all(problem["remedy"] for problem in report["problems"])
        return report

    return run
