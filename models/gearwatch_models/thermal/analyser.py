"""One sequence of frames in, verdicts out. Live input and files both come through here."""

from gearwatch_models.decision import Decider
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import ThermalInput
from gearwatch_models.model import Model
from gearwatch_models.thermal.features import contrast, picture, thermal_features
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.regions import warm_part_c
from gearwatch_models.thermal.warm_up import DEFAULT_WARM_UP_S, WarmUp
from gearwatch_models.verdict import Decision, Score, State, Verdict

_COLDEST_ROOM_C, _HOTTEST_ROOM_C = -30, 65

MACHINE_STOPPED = Decision(State.STOPPED, reason="the accelerometer finds the machine stopped")
_NO_ROOM = Decision(State.UNKNOWN, reason="the background is too hot or cold to be a room")
_NOTHING_IN_VIEW = Decision(State.UNKNOWN, reason="nothing warm is in view; is the lens blocked?")


class ThermalAnalyser:
    def __init__(self, model: Model, longest_warm_up_s: float = DEFAULT_WARM_UP_S) -> None:
        spec = model.bundle.manifest.input
        if not isinstance(spec, ThermalInput):
            raise InputError("these are thermal images, but the model was trained on vibration")
        self._model, self._spec = model, spec
        self._decider = Decider(model.bundle.manifest.evidence, model.pooler().is_familiar)
        self._warm_up = WarmUp(longest_warm_up_s)

    def push(self, frame: Frame, *, is_stopped: bool = False) -> Verdict:
        """`is_stopped` comes from elsewhere: a machine that has just stopped still looks warm."""
        self._spec.require_kind(frame.kind)
        if defect := frame.find_defect():
            return self._decider.decide(frame.offset_s, Decision(State.NO_SIGNAL, reason=defect))
        crop = self._spec.crop
        small = picture(frame, self._spec.size_px, crop)[None]
        finding = self._model.score(thermal_features(small, self._spec))[0]
        if not isinstance(finding, Score):
            return self._decider.decide(frame.offset_s, finding)

        veto = _NOTHING_IN_VIEW if contrast(small)[0] < self._spec.least_contrast else None
        if frame.kind == "celsius":
            room_c = frame.ambient_c(crop.ambient)
            if reason := self._warm_up.reason_to_wait(frame.offset_s, warm_part_c(small), room_c):
                veto = Decision(State.SETTLING, reason=reason)
            # The model sees only the rise, so it cannot notice that everything is far too hot.
            if not _COLDEST_ROOM_C <= room_c <= _HOTTEST_ROOM_C:
                veto = _NO_ROOM
        if is_stopped:
            self._warm_up.restart()
            veto = MACHINE_STOPPED
        decision = self._decider.decide(frame.offset_s, veto or finding).decision
        return Verdict(frame.offset_s, decision, finding)
