"""What a rule is, and the registry that the reference page is generated from."""

from dataclasses import dataclass

from hookwhy.model import Finding, Severity

RULES: dict[str, "Rule"] = {}


@dataclass(frozen=True)
class Rule:
    code: str  # stable: people silence findings by it
    severity: Severity
    about: str  # run, event, session, startup or configuration
    summary: str  # one sentence for the reference page

    def __post_init__(self) -> None:
        RULES[self.code] = self

    def finding(
        self,
        message: str,
        fix: str,
        *,
        severity: Severity | None = None,
        file: str | None = None,
        line: int | None = None,
        hook: str | None = None,
    ) -> Finding:
        return Finding(self.code, severity or self.severity, message, fix, file, line, hook)
