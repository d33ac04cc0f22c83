"""policy.yaml: what is looked for, and what is done about it. All of this reloads live."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gateway.document import Media, Reason
from gateway.policy.domains import canonical_domain
from gateway.policy.exact import IdentifierSettings, MarkingSettings, RegisteredSettings
from gateway.reading.limits import Limits
from gateway.settings import Fraction, LocalPath, Name, Settings, Several
from gateway.verdict import Action


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def own_domain(value: str) -> str:
    return canonical_domain(value.removeprefix("@").removeprefix("*.").removeprefix("."))


AnyCase = BeforeValidator(_lower)
DetectorName = Literal[
    "markings", "identifiers", "registered", "rules", "levels", "hidden", "stego", "flows"
]
Audience = Literal["internal", "outside"]
Domain = Annotated[str, AfterValidator(own_domain)]


class ActionRule(Settings):
    """A condition that is left out matches everything. One left empty is an error."""

    detector: Annotated[Several[Annotated[DetectorName, AnyCase]], Field(min_length=1)] = ()
    rule: Annotated[Several[Name], Field(min_length=1)] = ()
    level: Annotated[Several[Name], Field(min_length=1)] = ()
    to: Annotated[Several[Annotated[Audience, AnyCase]], Field(min_length=1)] = ()
    min_score: Fraction = 0
    action: Annotated[Action, AnyCase]


class GapRule(Settings):
    reason: Annotated[Several[Annotated[Reason, AnyCase]], Field(min_length=1)] = ()
    media: Annotated[Several[Annotated[Media, AnyCase]], Field(min_length=1)] = ()
    action: Annotated[Action, AnyCase]


class RuleSettings(Settings):
    enabled: bool = True
    threshold: Fraction = 0.5
    method: Annotated[Literal["scorer", "published"], AnyCase] = "scorer"
    alpha: Fraction = 0.9
    k: Annotated[Fraction, Field(gt=0)] = 0.45
    vectors: LocalPath | None = None


class LevelSettings(Settings):
    enabled: bool = True
    threshold: Annotated[Fraction, Field(gt=0)] = 0.5


class Detectors(Settings):
    markings: MarkingSettings = MarkingSettings()
    identifiers: IdentifierSettings = IdentifierSettings()
    registered: RegisteredSettings = RegisteredSettings()
    rules: RuleSettings = RuleSettings()
    levels: LevelSettings = LevelSettings()


class Policy(Settings):
    mode: Annotated[Literal["enforce", "monitor"], AnyCase] = "enforce"
    levels: Annotated[tuple[Name, ...], Field(min_length=2)] = ("public", "ordinary", "core")
    internal: Several[Domain] = ()
    actions: tuple[ActionRule, ...] = (
        ActionRule(detector=("stego", "flows"), action=Action.FLAG),
        ActionRule(to=("internal",), action=Action.ALLOW),
        ActionRule(detector=("identifiers",), level=("public",), action=Action.ALLOW),
        ActionRule(
            detector=("markings", "identifiers", "registered"), level=("core",), action=Action.BLOCK
        ),
        ActionRule(level=("core", "ordinary"), min_score=0.9, action=Action.HOLD),
    )
    gaps: tuple[GapRule, ...] = (
        GapRule(reason=(Reason.UNSUPPORTED,), media=(Media.AUDIO, Media.VIDEO), action=Action.FLAG),
    )
    unread: Annotated[Action, AnyCase] = Action.HOLD
    detectors: Detectors = Detectors()
    limits: Limits = Limits()
