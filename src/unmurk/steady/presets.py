"""What each preset spends its time on."""

from dataclasses import dataclass, replace

from unmurk.settings import Preset
from unmurk.settings.steady import Steady


@dataclass(frozen=True)
class Plan:
    proxy_pixels: int  # light and colour are smooth, so they are measured on a picture of about this size
    field_steps: int  # 0: no network is fitted
    segment_hops: int  # about a minute of work at 1080p on two cores
    rough: bool = False  # in the flow, and in applying the correction
    calms_shimmer: bool = False
    whole_picture: bool = False  # the field represents the picture itself, and not a correction to it


PLANS: dict[Preset, Plan] = {
    "fast": Plan(54 * 96, 0, 24, rough=True),
    "balanced": Plan(72 * 128, 24, 16),
    "best": Plan(72 * 128, 100, 4, calms_shimmer=True),
    # Each join of segments repeats a window's fit, so these are long although they are slow.
    "paper": Plan(72 * 128, 20_000, 8, whole_picture=True),
}


def plan_for(settings: Steady) -> Plan:
    plan = PLANS[settings.preset]
    return plan if settings.steps is None else replace(plan, field_steps=settings.steps)
