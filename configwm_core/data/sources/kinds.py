"""Whether each column of a table's actions is a position, a velocity, a torque or a grip."""

from dataclasses import dataclass

import numpy as np

from configwm_core.arrays import Array
from configwm_core.data.account import Account, listed
from configwm_core.data.signals import correlation
from configwm_core.data.sources.columns import KIND_WORDS, Columns, named_kind
from configwm_core.errors import InputError

MAX_LAG_S = 0.3  # by which a joint follows its command
MIN_CORRELATION = {"position": 0.8, "velocity": 0.6}
MIN_LEAD = 0.5  # of one kind's correlation over the other's, in Fisher's z
MIN_ROWS = 20


@dataclass(frozen=True)
class Evidence:
    """A table's actions and the state that was recorded with them."""

    commands: Columns
    state: Columns | None = None
    episodes: Array | None = None  # (N,) the episode of each row
    fps: float = 10.0

    def measured_kind(self, column: int) -> str | None:
        """`position` if the state goes where the action says, `velocity` if it moves as fast, or else None."""
        if self.state is None or self.episodes is None or (partner := self._partner(column)) is None:
            return None
        action, state = self.commands.values[:, column], self.state.values[:, partner]
        fits = {"position": 0.0, "velocity": 0.0}
        for lag in range(1, 2 + round(MAX_LAG_S * self.fps)):
            rows = np.flatnonzero(self.episodes[:-lag] == self.episodes[lag:])
            if len(rows) >= MIN_ROWS:
                fits["position"] = max(fits["position"], correlation(action[rows], state[rows + lag]))
                change = state[rows + lag] - state[rows + lag - 1]
                fits["velocity"] = max(fits["velocity"], correlation(action[rows], change))
        worse, best = sorted(fits, key=fits.__getitem__)
        lead = np.arctanh(min(fits[best], 0.999)) - np.arctanh(min(fits[worse], 0.999))
        if fits[best] < MIN_CORRELATION[best] or lead < MIN_LEAD:
            return None
        state_kind = named_kind(self.state.names[partner]) if self.state.names else None
        if state_kind in ("velocity", "torque"):
            return state_kind if best == "position" else None
        return best

    def contradiction(self, column: int, kind: str) -> str:
        """What in the state speaks against that kind, if anything does. A torque moves a joint in no simple way."""
        measured = self.measured_kind(column)
        if not measured or kind in (measured, "torque") or (kind, measured) == ("grip", "position"):
            return ""
        return f"the recorded state follows {self.commands.labels[column]} as a {measured}, and not as a {kind}"

    def _partner(self, column: int) -> int | None:
        """The state's column of the same joint, or of the same place if no names pair up."""
        assert self.state
        partners = [self.state.find(name) for name in self.commands.names]
        if any(partner is not None for partner in partners):
            return partners[column]
        return column if self.state.values.shape[1] == self.commands.values.shape[1] else None


def choose_kinds(evidence: Evidence, option: str | None, usual: str, source: str, account: Account) -> list[str]:
    """Each column's kind: as `--kind` says, or else as its name and the state do, or else the `usual` one."""
    labels = evidence.commands.labels
    stated, kinds, assumed = _stated(option, labels), [], []
    for column, label in enumerate(labels):
        named = named_kind(label)
        kind = stated.get(label) or named or evidence.measured_kind(column)
        if not kind:
            assumed.append(label)
        elif problem := evidence.contradiction(column, kind):
            if label not in stated:
                option = f"--kind {label}={evidence.measured_kind(column)}"
                raise InputError(f"in {source}, {problem}: say which it is, such as {option}")
            account.note(source, f"{problem}: check --kind")
        kinds.append(kind or usual)
    if assumed:
        account.note(source, f"neither name nor state shows the kind of {listed(assumed)}: {usual} is assumed (--kind)")
    return kinds


def _stated(option: str | None, labels: list[str]) -> dict[str, str]:
    """From such as `velocity,gripper=grip`, in which a kind without a name is that of all the other columns."""
    stated: dict[str, str] = {}
    for entry in option.split(",") if option else ():
        label, _, kind = entry.strip().rpartition("=")
        if kind not in KIND_WORDS:
            raise InputError(f"--kind has no '{kind}': choose from {', '.join(KIND_WORDS)}")
        if label and label not in labels:
            raise InputError(f"--kind names no column '{label}': choose from {', '.join(labels)}")
        if label in stated:
            raise InputError("--kind gives two kinds for one column: write it as velocity,gripper=grip")
        stated[label] = kind
    return {label: kind for label in labels if (kind := stated.get(label, stated.get("", "")))}
