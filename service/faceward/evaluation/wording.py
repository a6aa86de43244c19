"""An evaluation's figures in words, for the terminal and the page alike."""

from faceward.evaluation.attacks import PEOPLE_TO_CALIBRATE, AttackReport
from faceward.evaluation.charts import percent
from faceward.evaluation.replay import Replay
from faceward.evaluation.report import MeasuredRates, Report
from faceward.evaluation.share import Share

_SIGNIFICANT_Z = 1.96


def describe(report: Report) -> str:
    """The protocol in plain words."""
    setup, protocol = report.setup, report.setup.protocol
    dropped = f" Duplicate files left out: {setup.duplicates_dropped:,}."
    return (
        f"{_count(setup.photos, 'photo')} in the {setup.space} space, "
        f"{'with' if setup.detector else 'without'} the detector, at a stranger rate of "
        f"{percent(setup.stranger_rate)}. People enrolled: {protocol.enrolled_people:,}, each with "
        f"{_count(protocol.photos, 'photo')} {'in order' if protocol.in_order else 'at random'}. "
        f"Strangers: {protocol.stranger_people:,}. Draws: {protocol.draws:,}, from seed "
        f"{protocol.seed}.{dropped if setup.duplicates_dropped else ''}"
    )


def headline(outcome: MeasuredRates) -> dict[str, Share]:
    return {
        "Strangers admitted": outcome.strangers_admitted,
        "Misses": outcome.misses,
        "Matched as another person": outcome.wrong_person,
        "Rank-1": outcome.rank_1,
    }


def rate_of(share: Share) -> str:
    return "not measured" if share.rate is None else percent(share.rate)


def counts_of(share: Share) -> str:
    if share.low is None or share.high is None:
        return "no tries"
    interval = f"{percent(share.low)} to {percent(share.high)}" if share.low > 1e-6 else None
    return f"{share.count:,} of {share.tries:,}; 95%: {interval or f'up to {percent(share.high)}'}"


def notices(report: Report) -> list[str]:
    """What a reader must know before trusting the headline."""
    admitted, target, found = report.outcome.strangers_admitted, report.setup.stranger_rate, []
    if report.threshold is None:
        found.append(f"The service would accept nobody. {report.calibration}")
    if admitted.low is not None and admitted.low > target:
        found.append(
            f"More strangers were admitted than the {percent(target)} asked for. "
            "See whether the worst confusions are one person under two IDs."
        )
    elif admitted.high is not None and admitted.high > target:
        found.append(
            f"These photos cannot confirm a stranger rate as low as {percent(target)}: they allow "
            f"anything up to {percent(admitted.high)}. More strangers' photos would narrow that."
        )
    return found


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def augment_effect(report: Report) -> str:
    if report.setup.protocol.photos == 1:
        return "With one photo a person, Algorithm 1 has nothing to add."
    verdict = "significant" if abs(report.augment_z) > _SIGNIFICANT_Z else "within chance"
    return f"Algorithm 1's change in misses is {verdict} (z = {report.augment_z:.2f})."


def learning_table(replay: Replay) -> dict[str, dict[str, Share]]:
    both = {"Without learning": replay.without_learning, "With learning": replay.with_learning}
    return {
        title: {
            "Misses": rates.misses,
            "From the fourth visit on": rates.later_misses,
            "Matched as another person": rates.wrong_person,
            "Strangers admitted": rates.strangers_admitted,
        }
        for title, rates in both.items()
    }


def liveness_table(report: AttackReport) -> dict[str, dict[str, Share]]:
    table = {}
    doors = {"A new door": report.new_door, "A calibrated door": report.calibrated_door}
    for title, rates in doors.items():
        if rates:
            table[title] = {
                "Attacks passed (APCER)": rates.apcer,
                "Live refused (BPCER)": rates.bpcer,
            }
            if len(rates.apcer_by_kind) > 1:
                table[title] |= {f"APCER of {k}": each for k, each in rates.apcer_by_kind.items()}
    return table


def liveness_note(report: AttackReport) -> str:
    attacks = _count(report.attacks_unusable.count, "attack")
    live = _count(report.live_unusable.count, "live picture")
    note = f"Left out as unusable, which opens no door: {attacks} and {live}."
    if report.view != "KNOWN":
        note += (
            " The live pictures show no one background, so the door had no view: a weaker check."
        )
    if report.calibrated_door is None:
        note += f" Trying a calibrated door takes live pictures of {PEOPLE_TO_CALIBRATE} people."
    return note
