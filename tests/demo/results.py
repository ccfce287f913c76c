from rimsight.inspection.result import Defect, ModelIdentity, Result


def result(verdict, *labels, error=None, basis="seen", seq=1, lessons=None):
    return Result(
        seq=seq,
        verdict=verdict,
        score={"pass": 0.4, "fail": 2.5}.get(verdict),
        error=error,
        defects=[Defect(label=label, basis=basis, confidence=0.9, box=(0, 0, 9, 9)) for label in labels],
        model=ModelIdentity(name="hub", version=1, sha256="0" * 64, lessons=lessons),
        timing_ms={"total": 7.0},
    )
